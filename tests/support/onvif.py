"""A stand-in for an ONVIF camera, made from the Core and Media specifications."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from tests.support.cameras import LOGIN, HttpCamera

CLOCK_AHEAD = timedelta(hours=3)
ENVELOPE = (
    '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"'
    ' xmlns:tds="http://www.onvif.org/ver10/device/wsdl"'
    ' xmlns:trt="http://www.onvif.org/ver10/media/wsdl"'
    ' xmlns:tt="http://www.onvif.org/ver10/schema"'
    ' xmlns:ter="http://www.onvif.org/ver10/error"><s:Body>{}</s:Body></s:Envelope>'
)
NOT_AUTHORIZED = (
    "<s:Fault><s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:NotAuthorized</s:Value>"
    "</s:Subcode></s:Code><s:Reason><s:Text>Sender not Authorized</s:Text></s:Reason></s:Fault>"
)
PROFILES = {"main": ("Large", 1920, 1080), "sub 1": ("Small", 640, 360)}


def fields(**values):
    return "".join(f"<tt:{name}>{value}</tt:{name}>" for name, value in values.items())


def has_token(request):
    """Whether it has a WS-UsernameToken for LOGIN that is within 10 s of the camera's clock."""
    user, digest, nonce, created = (
        request.findtext(f".//{{*}}{name}") for name in ("Username", "Password", "Nonce", "Created")
    )
    if user != LOGIN["username"]:
        return False
    expected = hashlib.sha1(base64.b64decode(nonce) + (created + LOGIN["password"]).encode())
    age = datetime.now(UTC) + CLOCK_AHEAD - datetime.fromisoformat(created)
    return base64.b64decode(digest) == expected.digest() and abs(age.total_seconds()) < 10


def onvif_camera(stream_uri, media_host="127.0.0.1", schemes=(), prolog=""):
    """Returns a handler. With `schemes` it wants an HTTP login in place of a token.

    `stream_uri` may have a {} for the profile's token, and `prolog` goes before that reply.
    """

    class OnvifCamera(HttpCamera):
        def do_POST(self):
            self.soap = ElementTree.fromstring(self.rfile.read(int(self.headers["Content-Length"])))
            self.do_GET()

        def answer(self):
            action = self.soap.find("{*}Body")[0].tag.partition("}")[2]
            is_media = action in ("GetProfiles", "GetStreamUri")
            if self.path != ("/onvif/Media" if is_media else "/onvif/device_service"):
                self.reply(b"", 404)
            elif action == "GetSystemDateAndTime" or schemes or has_token(self.soap):
                tag = f"{'trt' if is_media else 'tds'}:{action}Response"
                reply = ENVELOPE.format(f"<{tag}>{getattr(self, action)()}</{tag}>")
                self.reply(((prolog if action == "GetStreamUri" else "") + reply).encode())
            else:
                self.reply(ENVELOPE.format(NOT_AUTHORIZED).encode(), 400)

        def GetSystemDateAndTime(self):
            now = datetime.now(UTC) + CLOCK_AHEAD
            clock = fields(
                Time=fields(Hour=now.hour, Minute=now.minute, Second=now.second),
                Date=fields(Year=now.year, Month=now.month, Day=now.day),
            )
            content = fields(DateTimeType="Manual", DaylightSavings="false", UTCDateTime=clock)
            return f"<tds:SystemDateAndTime>{content}</tds:SystemDateAndTime>"

        def GetCapabilities(self):
            media = fields(XAddr=f"http://{media_host}/onvif/Media", StreamingCapabilities="")
            return f"<tds:Capabilities>{fields(Media=media)}</tds:Capabilities>"

        def GetProfiles(self):
            profiles = ""
            for token, (name, width, height) in PROFILES.items():
                size = fields(Width=width, Height=height)
                video = fields(Name=name, UseCount=1, Encoding="H264", Resolution=size, Quality=4)
                content = fields(Name=name, VideoEncoderConfiguration=video)
                profiles += f'<trt:Profiles token="{token}">{content}</trt:Profiles>'
            return profiles

        def GetStreamUri(self):
            uri = stream_uri.format(self.soap.findtext(".//{*}ProfileToken").replace(" ", ""))
            lasting = fields(
                InvalidAfterConnect="false", InvalidAfterReboot="false", Timeout="PT0S"
            )
            uri = fields(Uri=uri if prolog else escape(uri))
            return f"<trt:MediaUri>{uri}{lasting}</trt:MediaUri>"

    OnvifCamera.schemes = schemes
    return OnvifCamera
