from support import task_of


def test_a_worker_reads_incomplete_and_secret_outputs(box, postgres):
    box.env["FLOWRUN_DATABASE"] = postgres
    box.write("job.py", 'def odd(): return object()\ndef login(): return \'{"token": "t0ken"}\'')
    box.write(
        "w.yaml",
        """
        defaults: {queue: q}
        tasks:
          odd: {call: "job:odd"}
          read: {needs: odd, run: [echo, "${{ outputs.odd }}"]}
          login: {call: "job:login", output: secret}
          use: {needs: login, run: [touch, "${{ outputs.login.token }}"]}
        """,
    )
    box.start("worker")
    run = box.json("run", "w", status=1)
    assert task_of(run, "odd")["state"] == "success" and "type object" in task_of(run, "read")["reason"]
    assert (box.folder / "t0ken").exists()
