"""A worker runs a `#!` text and fills in `env` with its own folders."""

from support import Sandbox, task_of


def test_a_script_reads_entries_made_from_the_workers_scratch_folder(box, postgres):
    (box.root / "worker").mkdir()
    worker = Sandbox(box.root / "worker")
    for host in (box, worker):
        host.env["FLOWRUN_DATABASE"] = postgres
        host.write("w.yaml", """
            env: {WORK: "${{ env.FLOWRUN_RUN_DIR }}/work", CACHE: "${{ env.WORK }}/cache"}
            tasks:
              t:
                queue: q
                output: text
                run: |
                  #!/usr/bin/env -S awk -f
                  BEGIN { print ENVIRON["CACHE"] }
        """)  # fmt: skip
    try:
        worker.start("worker", "-q", "q")
        assert task_of(box.json("run", "w"), "t")["output"] == f"{worker.state}/shared/scratch/1/work/cache"
    finally:
        worker.stop_everything()
