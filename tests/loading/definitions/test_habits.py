"""What people write out of habit from other tools, and the look-alikes that are fine."""

import pytest
from support import REPOSITORY

from runner.loading import load_project

HEAD = "params: {region: eu}\nsecrets: TOKEN\nenv: {VERSION: 1}\ntasks:\n  first: {run: x, output: text}\n  t:\n"


def problems(folder, lines):
    return folder.problems(HEAD + "".join(f"    {line}\n" for line in lines.split(" ;; ")))


def env(value):
    return f"run: x ;; env: ;;   X: {value}"


def http(line):
    return f"needs: first ;; http: ;;   url: http://h ;;   {line}"


WARNINGS = {
    env("out/{{ params.region }}"): "${{ params.region }}",
    env("'{{ds}}'"): "${{ run.date }}",
    env("'{{ region | upper }}'"): "${{ params.region }}",
    env("'{{ var.value.bucket }}'"): "${{ env.bucket }}",
    env("'{{inputs.parameters.my-day}}'"): "${{ params['my-day'] }}",
    env("${{ run.date }}/{{ ds_nodash }}"): "%Y%m%d",
    "run: load {{ ds }} | grep x": 'env: {VALUE: "${{ run.date }}"}',
    "run: docker build -t app:{{.VERSION}} .": "go-task",
    "run: echo {{.CLI_ARGS}}": "params.NAME",
    "run: [echo, '{{ macros.ds_add(ds, -1) }}']": "duration('1d')",
    "call: m:f ;; args: {day: ['{{ logical_date }}']}": "${{ run.slot }}",
    "http: http://h/{{ anything }}": "Jinja",
    http("json: {text: '{{ params.region }}'}"): "${{ params.region }}",
    "run: x ;; when: file_exists('in/{{ ds }}.csv')": "str(run.date)",
    "run: x ;; approval: Send {{ params.region }}?": "takes no values",
    env("$HOME/bin:$PATH"): "${{ env.HOME }}",
    env("${DATA:-/srv}/x"): "${{ env.NAME }}",
    env("app-$region"): "${{ params.region }}",
    env("$(date +%F)"): "${{ run.date }}",
    env("'`date`'"): "command substitution",
    env("~/data"): "${{ env.HOME }}",
    "http: http://h/$SHOP/orders": "shell variable",
    http("headers: {Authorization: Bearer $TOKEN}"): "${{ env.TOKEN }}",
    http("json: {key: '${API_KEY}'}"): "shell variable",
    "run: x ;; notify: json://h/$TOKEN": "${{ env.TOKEN }}",
    "call: m:f ;; python: $VENV/bin/python": "takes no values",
    "run: [python3, load.py, $HOME/data]": "${{ env.HOME }}",
    "run: [ls, ~/data]": "leading ~",
    "run: [ls, -l, '|', wc]": "'|' is passed",
    "run: [pg_dump, db, '>', out.sql]": "'>' is passed",
    "run: [make, '&&', make, test]": "'&&' is passed",
    "run: [make, 2>&1]": "'2>&1' is passed",
    "run: [rm, -f, '*.tmp']": "matches no files",
    "run: [make, make test]": "not a list of commands",
    "run: [pytest, ruff check .]": "not a list of commands",
    "run: [date, sleep 5, uptime -p]": "not a list of commands",
    "run: [true, ls -l, sleep 1]": "not a list of commands",
    "run: [pytest, mypy, lint --all]": "not a list of commands",
    "run: [cd /tmp, ls]": "not a list of commands",
    "run: [/usr/bin/make all, /usr/bin/make test]": "not a list of commands",
    http("json: ${{ outputs.first }}"): "output: json",
    http("json: ${{ env.PAYLOAD }}"): "'body'",
}
ERRORS = {
    env("{{ params.region }}"): "${{ params.region }}",
    env("{{ ds }}"): "${{ run.date }}",
    env("${{ secrets.KEY }}"): "write env.KEY, and list the variable under 'secrets'",
    env("${{ secrets['KEY'] }}"): "env.KEY",
    env("${{ inputs.region }}"): "params.region",
    env("${{ github.event.inputs.region }}"): "params.region",
    env("${{ vars.BUCKET }}"): "env.BUCKET",
    env("${{ matrix.os }}"): "'foreach'",
    env("${{ steps.my-step.outputs.tag }}"): "outputs['my-step']",
    env("${{ needs.first.outputs.tag }}"): "outputs.first",
    env("${{ github.run_id }}"): "run.id",
    env("${{ github.sha }}"): "GitHub Actions",
    env("${{ ds }}"): "run.date",
    env("${{ ti.xcom_pull('first') }}"): "outputs.TASK",
    env("${{ toJSON(params.region) }}"): "json(value)",
    "run: echo ${{ secrets.KEY }}": "\"$KEY\" in the command for env.KEY, and list the variable under 'secrets'",
    "run: echo ${{ inputs.region }}": "${{ params.region }}",
    "run: x ;; if: needs.first.result == 'success'": "states.first",
    "run: x ;; if: inputs.region == 'eu'": "params.region",
    "run: x ;; if: always()": "upon: all_done",
    "run: x ;; if: \"{{ params.region }} == 'eu'\"": "remove the {{",
    "run: [echo one, echo two]": "not a list of commands",
    "run: ;;   - npm ci ;;   - echo ${{ params.region }}": "run: |",
    http("""json: '{"a": 1}'"""): "one JSON string",
    http("json: '[1, ${{ run.attempt }}]'"): "one JSON string",
    http("""json: | ;;     {"a": "${{ params.region }}"}"""): "'body'",
    http("json: ${{ json(outputs.first) }}"): "one JSON string",
}
QUIET = [
    "run: docker inspect -f '{{.State}}' db",
    "run: docker ps --format '{{.ID}} {{json .Names}} {{.UUID}}'",
    "run: [docker, inspect, -f, '{{range .Mounts}}{{.Source}}{{end}}', db]",
    "run: ansible all -m debug -a 'msg={{ item }}'",
    "run: sed 's/{{ region }}/eu/' page.html",
    "run: dbt run-operation x --args \"{{ ref('a') }}\"",
    "run: echo $HOME $(date) ~/x | wc",
    "call: m:f ;; args: {template: 'Hello {{ name }}', price: $5, pattern: '^a$'}",
    env("pa$word"),
    env("Pa$$W0RD"),
    env("$2b$12$KIXQ4NPZ"),
    env("${{ '$' }}HOME ${{ '{{ ds }}' }}"),
    "run: x ;; env: {GIT_SSH_COMMAND: ssh -i $HOME/key}",
    "run: x ;; cwd: ~/",
    "http: http://h/odata?$filter=a&$top=1",
    http("json: {query: 'query($region: ID) { shop(id: $region) }', inner: '{\"a\": 1}'}"),
    http("json: '[urgent] plain text'"),
    "run: [sh, -c, 'echo $HOME | wc']",
    "run: [ssh, host, ls ~/x, $HOME, '|', wc]",
    "run: [awk, '{print $NF}', file]",
    "run: [find, ., -name, '*.tmp', -exec, rm, '{}', ';', -print]",
    "run: [cut, -d, '|', -f1]",
    "run: [echo, make it so]",
    "run: [notify-send, make finished]",
    "run: [alert, make finished]",
    """run: python3 -c 'print(f"{{region}}", "{{region}}".format())'""",
    """run: echo "$TEXT" ;; env: {TEXT: "${{ '{{ ds }}' }}"}""",
    "run: [git, commit, -m, make test pass]",
    "run: ['${{ env.TOOL or params.region }}', go]",
]


@pytest.mark.parametrize(("lines", "words"), [*WARNINGS.items(), *ERRORS.items()])
def test_a_habit_is_named_with_our_spelling(folder, lines, words):
    [problem] = problems(folder, lines)
    assert problem.severity == ("error" if lines in ERRORS else "warning")
    assert words in f"{problem.message}; {problem.hint}"
    assert problem.line > HEAD.count("\n")


@pytest.mark.parametrize("lines", QUIET)
def test_a_look_alike_is_left_alone(folder, lines):
    assert not problems(folder, lines)


def test_each_level_is_checked_once(folder):
    folder.write("flowrun.yaml", "env: {A: $HOME}")
    found = folder.problems("params: {day: $(date)}\ndefaults: {cwd: $HOME}\ntasks:\n  a: echo {{ ds }}\n  b: x")
    assert sorted(each.message.split(" holds")[0] for each in found if " holds" in each.message) == [
        "'cwd'",
        "'params'",
        "'run'",
        "the value of 'A'",
    ]


def test_scripts_in_a_list_are_taken_for_commands_and_a_path_may_hold_a_space(folder):
    for name in ("build.sh", "test.sh", "My Tools/run"):
        folder.write(name, "").chmod(0o755)
    [problem] = problems(folder, "run: [./build.sh, ./test.sh]")
    assert "not a list of commands" in problem.message
    assert not problems(folder, "run: [My Tools/run, now]")


@pytest.mark.parametrize("password", ["$HUNTER2", "a${hunter2}b", "x$(hunter2)", "~/hunter2", "hunter2{{ ds }}"])
def test_a_warning_repeats_nothing_of_a_value(folder, password):
    [problem] = problems(folder, env(f"'{password}'"))
    assert "'X'" in problem.message and "hunter2" not in repr(problem._replace(file="")).lower()


def test_the_examples_get_no_warning():
    assert not load_project(str(REPOSITORY / "workflows")).problems
