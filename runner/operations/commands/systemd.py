"""A systemd unit that runs the scheduler as the person who asks would run it."""

import os
import pwd
import re
import shlex
import sys
from typing import NamedTuple

from runner.loading.discovery import absolute
from runner.operations.project.workspace import Workspace


class Unit(NamedTuple):
    name: str
    text: str
    environment_file: str
    secrets: list[str]  # the names that workflows declare; the unit never holds a value
    install: list[str]  # commands to run once the text is saved under `name`


def systemd_unit(workspace: Workspace, path: str | None, jobs: int | None, *, system: bool, web: str | None) -> Unit:
    """`web` is an address, or empty for the project's own."""
    if not workspace.is_project():
        workspace.require_workflows()
    workspace.require_settings()  # they may say where the state is
    project = absolute(path) if path else workspace.root
    folder, last = os.path.split(workspace.root)
    label = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(folder) if last == "workflows" else last)
    stem = f"flowrun-{label[:60]}".rstrip("-")
    environment_file = os.path.expanduser(f"~/.config/flowrun/{stem}.env")
    command = [*_program(), "up", project, "--state", workspace.state_dir]
    # A standby on another machine could not adopt kept tasks, and would retry them while they ran.
    is_postgres = bool(workspace.layout.database_url)
    command += [] if is_postgres else ["--keep-tasks"]
    command += ["-j", str(jobs)] if jobs else []
    command += [] if web is None else [f"--web={web}" if web else "--web"]
    search_path = os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path())))
    boot_order = [
        "Wants=network-online.target",
        "After=network-online.target time-sync.target remote-fs.target",
    ]
    lines = [
        "[Unit]",
        f"Description=flowrun scheduler for {_escaped(project)}",
        *(boot_order if system else ()),
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        *([f"User={_account()}"] if system else ()),
        f"ExecStart={' '.join(_word(word).replace('$', '$$') for word in command)}",
        f"Environment={_word(f'PATH={search_path}')}",
        "# Secrets go in this file, as NAME=value lines.",
        *(["# So does FLOWRUN_DATABASE: without it, this would schedule on SQLite."] if is_postgres else ()),
        f"EnvironmentFile={'' if is_postgres else '-'}{environment_file.replace('%', '%%')}",
        "Restart=always",
        "RestartSec=5",
        f"# {'flowrun stops its own tasks' if is_postgres else 'Tasks outlive a restart, for the next scheduler'}.",
        f"KillMode={'mixed' if is_postgres else 'process'}",
        "# A task that runs out of memory fails alone.",
        "OOMPolicy=continue",
        "",
        "[Install]",
        f"WantedBy={'multi-user' if system else 'default'}.target",
    ]
    secrets = {name for flow in workspace.chosen() for name in flow.secrets}
    secrets |= {name for flow in workspace.chosen() for task in flow.tasks.values() for name in task.secrets}
    secrets |= {"FLOWRUN_DATABASE"} if is_postgres else set()
    name = f"{stem}.service"
    return Unit(name, "\n".join(lines) + "\n", environment_file, sorted(secrets), _install(name, system))


def _install(name: str, system: bool) -> list[str]:
    if system:
        sudo = "sudo " if os.geteuid() else ""
        return [f"{sudo}install -m 644 {name} /etc/systemd/system/", f"{sudo}systemctl enable --now {name}"]
    return [
        f"install -D -m 644 {name} ~/.config/systemd/user/{name}",
        f"systemctl --user enable --now {name}",
        f"loginctl enable-linger {shlex.quote(_account())}",
    ]


def _program() -> list[str]:
    script = os.path.join(os.path.dirname(sys.executable), "flowrun")
    program = [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "runner"]
    # systemd takes these characters in an argument, but not in the program's name.
    return ["/usr/bin/env", *program] if re.search(r"""["'\\$\x00-\x1f]""", program[0]) else program


def _account() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def _word(text: str) -> str:
    return text if re.fullmatch(r"[\w/.:=@+-]+", text, re.ASCII) else f'"{_escaped(text)}"'


def _escaped(text: str) -> str:
    def spell(character: str) -> str:
        if character.isprintable() and character not in '"\\':
            return character
        return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))

    return "".join(map(spell, text)).replace("%", "%%")
