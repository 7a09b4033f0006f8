"""What an operator watches: Prometheus metrics, the SDK's and ours, and logs as JSON."""

import json
import logging
from datetime import UTC, datetime

from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    PrometheusConfig,
    Runtime,
    TelemetryConfig,
)

from vamp.activities.base.log.session_log import SessionLog
from vamp.protocol import events as e
from vamp.protocol.config import ServiceConfig
from vamp.protocol.errors import UsageError
from vamp.protocol.parts import Usage
from vamp.records.sessions import list_approvals
from vamp.settings.home import Home

LOGGED = (e.SessionStart, e.InterruptRequest, e.InterruptResponse, e.Retry, e.TurnEnd)
LOGGED_FIELDS = {"id", "approved", "outcome"}  # never what was said or run


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname, "logger": record.name, "message": record.getMessage()}
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "fields", {}))


class Telemetry:
    def __init__(self, home: Home, config: ServiceConfig) -> None:
        self._logger = logging.getLogger("vamp.sessions")
        if config.log_format == "json":
            self._logger.setLevel(logging.INFO)
            for handler in logging.getLogger().handlers:
                handler.setFormatter(JsonLines())
        self.runtime = _runtime(config.metrics)
        meter = self.runtime.metric_meter
        self._steps = meter.create_counter("vamp_steps", "Replies of models")
        self._tokens = meter.create_counter("vamp_tokens", "Tokens, by kind. `input` includes `cached`")
        self._cost = meter.create_counter("vamp_cost_microdollars", "Of the calls whose price is known")
        self._retries = meter.create_counter("vamp_retries", "Model calls that failed and will be tried again")
        self._turns = meter.create_counter("vamp_turns", "Turns that have ended, by outcome")
        self._waiting = meter.create_gauge("vamp_approvals_waiting", "Approvals that nobody has answered")
        self._asking = {approval["session"] for approval in list_approvals(home)}
        self._waiting.set(len(self._asking))
        self._began = datetime.now(UTC)
        self._counted: dict[str, int] = {}

    def observe(self, log: SessionLog) -> None:
        if not log.tree.events:
            return
        for event in log.tree.after(self._counted.get(log.session, 0)):
            if event.timestamp >= self._began:
                self._count(event)
        self._counted[log.session] = log.tree.seq
        turn = log.tree.state.turn
        (self._asking.add if turn and turn.approval else self._asking.discard)(log.session)
        self._waiting.set(len(self._asking))

    def _count(self, event: e.Event) -> None:
        match event.data:
            case e.AssistantMessage(usage=usage, model=model) if model:
                self._steps.add(1, {"model": model})
                self._spend(usage)
            case e.Compaction(usage=usage):
                self._spend(usage)
            case e.Retry():
                self._retries.add(1)
            case e.TurnEnd(outcome=outcome):
                self._turns.add(1, {"outcome": outcome})
        if isinstance(event.data, LOGGED):
            fields = {"session": event.session} | event.data.model_dump(include=LOGGED_FIELDS)
            self._logger.info(event.type, extra={"fields": fields})

    def _spend(self, usage: Usage) -> None:
        for kind in ("input", "cached", "output"):
            self._tokens.add(getattr(usage, f"{kind}_tokens"), {"kind": kind})
        self._cost.add(round((usage.cost or 0) * 1e6))


def _runtime(address: str | None) -> Runtime:
    metrics = PrometheusConfig(address, counters_total_suffix=True, durations_as_seconds=True) if address else None
    logs = LoggingConfig(LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio")))
    try:
        return Runtime(telemetry=TelemetryConfig(logging=logs, metrics=metrics))
    except (ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"Cannot serve metrics at {address}: {cause}. Check `service.metrics`.") from None
