"""Routes for groups."""

from fastapi import APIRouter

from pipeline.messages.group import GroupMessage
from pipeline.web.context import Running

router = APIRouter(prefix="/api/groups", tags=["groups"])


@router.get("")
async def groups(coordinator: Running) -> list[GroupMessage]:
    """Each group's newest message."""
    return [group.latest for group in coordinator.groups.values() if group.latest]
