"""The main end-to-end tests once more, on PostgreSQL."""

# ruff: noqa: F401
import pytest
from end_to_end.test_conditions import test_a_rename_carries_history_and_what_was_already_run
from end_to_end.test_operations import (
    project,
    test_a_detached_run_is_left_to_the_scheduler,
    test_a_secret_output_is_never_shown,
    test_an_approval_shows_its_command_everywhere,
    test_backfill_runs_what_has_not_succeeded,
    test_cancel_reaches_a_child,
    test_pause_is_known_to_every_answer,
    test_who_holds_a_pool,
)
from end_to_end.test_values import test_a_value_stays_text_wherever_it_goes
from operations.commands.test_run import (
    test_a_run_shows_output_and_is_remembered,
    test_ctrl_c_cancels_the_run_and_its_processes,
    test_runs_in_separate_processes_take_turns,
)
from operations.commands.test_up import test_a_slot_replaces_a_run_that_another_process_owns

pytestmark = [
    pytest.mark.usefixtures("any_database"),
    pytest.mark.parametrize("any_database", ["postgres"], indirect=True),
]
