"""Fill in a letter's address and hand its message to Apprise. No error from here quotes an address."""

import logging
import threading
from typing import NamedTuple
from urllib.parse import quote

from runner.engine.circumstances import Circumstances
from runner.engine.ledger import Ledger
from runner.engine.memory import Memory
from runner.execution.launch import environment
from runner.model.errors import FlowrunError
from runner.model.words import listed
from runner.scheduler.notice_wording import Message
from runner.statements import EvaluationError, Expression, Facts, as_text, parse_template
from runner.store.outbox import Letter
from runner.store.reader import Reader

KINDS = {"failure": "failure", "missed": "warning", "late": "warning", "recovery": "success", "success": "success"}
LOGGERS_THAT_QUOTE_URLS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager")

_this_thread = threading.local()


class UnsendableError(Exception):
    def __init__(self, why: str, *, lasting: bool) -> None:
        super().__init__(why)
        self.lasting = lasting  # another try cannot help


class Address(NamedTuple):
    url: str
    unset: list[str]  # the variables that it names in vain


def address_of(store: Reader, letter: Letter) -> Address:
    template, run = parse_template(letter.url), store.run(letter.run)
    assert run
    workflow = store.definition(run.definition)
    facts = Circumstances(Memory(Ledger("", environment), store), workflow, workflow.as_one_job(), run)
    facts.now = letter.happened
    try:
        alone = len(template.parts) == 1
        parts = [part if isinstance(part, str) else _fill(part, facts, alone=alone) for part in template.parts]
        unset = [each.name for each in template.references if each.kind == "env" and not facts.value("env", each.name)]
    except (EvaluationError, FlowrunError) as error:
        lasting = isinstance(error, EvaluationError)  # An env_file may be back later.
        raise UnsendableError(f"the address cannot be filled in: {error.message}", lasting=lasting) from error
    return Address("".join(parts).strip(), unset)


def send(address: Address, message: Message) -> None:
    """Blocks for as long as the service takes. Raises UnsendableError."""
    _this_thread.sends = True
    for name in LOGGERS_THAT_QUOTE_URLS:
        logging.getLogger(name).addFilter(_is_from_elsewhere)
    from apprise import Apprise, AppriseAsset, NotifyFormat

    # With a timeout Apprise sends on a shared pool, which slow services would fill and the process's exit waits for.
    asset = AppriseAsset(async_mode=False, service_timeout=0)
    service = Apprise.instantiate(address.url, asset=asset)
    sender = Apprise(asset=asset)
    if service is None or not sender.add(service):
        hint = f"nothing is set for {listed(address.unset)}" if address.unset else "check it with `apprise --dry-run`"
        raise UnsendableError(f"Apprise does not accept the address; {hint}", lasting=True)
    # Told that the body is text, Apprise escapes it for services that read HTML or Markdown.
    if not sender.notify(message.body, message.title, KINDS[message.event], body_format=NotifyFormat.TEXT):
        raise UnsendableError(f"the {service.service_name} service did not take it", lasting=False)


def _fill(part: Expression, facts: Facts, *, alone: bool) -> str:
    """The environment may supply any stretch of a URL, but a parameter or an output is only ever one value in it."""
    text = as_text(part.value(facts))
    kinds = {reference.kind for reference in parse_template(f"${{{{ {part.text} }}}}").references}
    return text if alone or kinds <= {"env"} else quote(text, safe="")


def _is_from_elsewhere(_: logging.LogRecord) -> bool:
    return not getattr(_this_thread, "sends", False)
