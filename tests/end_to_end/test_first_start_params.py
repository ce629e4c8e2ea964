def test_a_run_at_boot_has_the_params_of_its_own_rule(box):
    rules = "[{once: '2099-01-01', params: {p: later}}, {cron: '@reboot', params: {p: boot}}]"
    box.write("w.yaml", f"params: {{p: none}}\nschedule: {rules}\ntasks: {{t: echo $p > got}}")
    box.flowrun("tick")
    assert box.read("got") == ["boot"]
