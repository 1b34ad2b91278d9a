"""Vedute over HTTP: its own API, Cloud Vision's landmark detection, and a page for phones."""

from vedute.server.app import create_app
from vedute.server.listening import Listener
from vedute.server.service import Service

__all__ = ["Listener", "Service", "create_app"]
