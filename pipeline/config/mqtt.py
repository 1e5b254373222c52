"""The section for an MQTT broker."""

from typing import Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from ehnet.errors import describe
from pipeline.config.base import LocalPath, Problem, Section
from pipeline.config.source import Address, read_certificates

SCHEMES = ("mqtt", "mqtts")


class Mqtt(Section):
    """The broker that a site's messages also go to."""

    url: str = Field(repr=False)
    username: str | None = Field(None, repr=False)
    password: str | None = Field(None, repr=False)
    certificate: LocalPath | None = None
    discovery: bool = True
    _certificates: tuple[bytes, ...] = PrivateAttr(())

    @property
    def certificates(self) -> tuple[bytes, ...]:
        """Those to trust in place of the system's authorities, in DER form."""
        return self._certificates

    @property
    def address(self) -> Address:
        """The `url`, with any `username` and `password` in place of its own."""
        given = Address.parse(self.url, SCHEMES)
        return Address.parse(given.url(self.username, self.password), SCHEMES)

    @field_validator("url")
    @classmethod
    def _is_broker(cls, url: str) -> str:
        if Address.parse(url, SCHEMES).tail.strip("/"):
            raise ValueError("nothing may follow the host; `prefix` sets the start of the topics")
        return url

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.address.password and not self.address.username:
            raise Problem("there is a password but no username", "url")
        if self.certificate:
            if self.address.scheme != "mqtts":
                raise Problem("only an mqtts:// broker has a certificate", "certificate")
            try:
                self._certificates = read_certificates(self.certificate)
            except (ValueError, OSError) as error:
                raise Problem(describe(error), "certificate") from None
        return self
