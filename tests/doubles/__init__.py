"""Loopback doubles of the providers, as strict as the real ones. One script of `vamp.scripted` drives any of them."""

from tests.doubles.chat import Chat, DeepSeek, Mistral, Qwen
from tests.doubles.gemini import Gemini
from tests.doubles.messages import Messages
from tests.doubles.ollama import Ollama
from tests.doubles.responses import Responses

FORMATS = [Messages, Responses, DeepSeek, Gemini, Ollama]
ALL = [*FORMATS, Chat, Mistral, Qwen]

__all__ = ["ALL", "FORMATS", "Chat", "DeepSeek", "Gemini", "Messages", "Mistral", "Ollama", "Qwen", "Responses"]
