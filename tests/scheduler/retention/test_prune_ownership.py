def test_another_projects_limits_prune_nothing(box):
    for name in "ab":
        box.write(f"../{name}/w.yaml", "tasks: {t: 'true'}")
    box.flowrun("run", "w", "-d", "a")
    assert "belongs to the project" in box.flowrun("prune", "-d", "b", status=2).stderr
    box.flowrun("prune", "-d", "a")
