"""MCP servers' prompts as commands, and their resources as mentions. The service expands both."""

from pathlib import Path

from vamp.cli.slash.registry import Command, View
from vamp.client import Session
from vamp.client.session import Sent
from vamp.protocol.offers import Offer, usage_of
from vamp.settings.mcp.config import enabled_servers

MOST_RESOURCES = 50


def prompt_commands(session: Session, *, wait: bool) -> dict[str, Command]:
    return {offer["name"]: _as_command(offer) for offer in _offers(session, wait) if offer["kind"] == "prompt"}


def matching_resources(session: Session, typed: str) -> list[Offer]:
    resources = (offer for offer in _offers(session, wait=False) if offer["kind"] == "resource")
    return [offer for offer in resources if typed.lower() in offer["name"].lower()][:MOST_RESOURCES]


def _offers(session: Session, wait: bool) -> list[Offer]:
    has_servers = session.host or enabled_servers(session.service.home, Path(session.cwd))
    return session.offers(wait=wait) if has_servers else []


def _as_command(prompt: Offer) -> Command:
    def run(session: Session, view: View, argument: str) -> Sent:
        return session.send(f"/{prompt['name']} {argument}")

    return Command(prompt["name"], prompt["help"], run, usage_of(prompt))
