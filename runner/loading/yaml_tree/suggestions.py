"""Guess what someone meant by a word that flowrun does not know."""

from collections.abc import Collection

from runner.model.text import quote

# Other tools' words, in lower case and without separators, by our keys. The first key that is valid there is offered.
_OTHER_WORDS = {
    ("run",): "command commands cmd cmds script exec action actions bashcommand entrypoint",
    ("needs",): "dependson depends dependencies deps requires require after upstream taskdep prerequisites",
    ("tasks",): "steps jobs stages targets",
    ("schedule",): "cron crontab on trigger triggers scheduleinterval interval",
    ("timezone",): "tz zone crontz",
    ("env",): "environment envs variables vars",
    ("cwd",): "dir directory workdir workingdir workingdirectory chdir",
    ("retry", "times"): "retries attempts maxretries maxattempts retrypolicy limit count",
    ("delay",): "interval intervalsec retrydelay wait",
    ("timeout",): "timeoutminutes timeoutseconds timeoutsec executiontimeout",
    ("allow_failure",): "continueonerror continueon ignoreerror ignoreerrors",
    ("upon",): "triggerrule",
    ("max_parallel", "jobs"): "concurrency parallel parallelism maxactivetasks maxactivesteps workers",
    ("overlap",): "concurrencypolicy maxactiveruns maxinstances",
    ("grace",): "misfiregracetime startingdeadlineseconds",
    ("defaults",): "defaultargs",
    ("description",): "desc doc summary help",
    ("name",): "id dagid",
    ("tags",): "labels",
    ("params",): "parameters inputs",
    ("args", "params"): "arguments kwargs with opargs opkwargs",
    ("call",): "function func callable pythoncallable",
    ("http",): "url request webhook",
    ("foreach",): "matrix loop items withitems each",
    ("env_file",): "dotenv envfiles",
    ("extends",): "include base inherit inherits",
    ("notify",): "notifications alerts mailto onfailure",
    ("enum",): "choices options",
    ("shell",): "interpreter",
}
_MAX_LISTED = 40
_MAX_COMPARED_LENGTH = 100


class Speller:
    """Finds near misses until its budget is spent, since many typos among many names would take quadratic time."""

    def __init__(self) -> None:
        self._comparisons_left = 200_000

    def nearest(self, word: str, known: Collection[str]) -> str | None:
        import difflib

        cost = len(known) * (1 + len(word) // 10) ** 2
        if cost > self._comparisons_left or len(word) > _MAX_COMPARED_LENGTH:
            return None
        self._comparisons_left -= cost
        spellings = {name.lower(): name for name in known}
        close = difflib.get_close_matches(word.lower(), spellings, n=1, cutoff=0.65)
        return spellings[close[0]] if close else None

    def did_you_mean(self, word: str, known: Collection[str]) -> str | None:
        close = self.nearest(word, known)
        return close and f"did you mean {quote(close)}?"

    def suggest(self, word: str, known: Collection[str], plural: str) -> str:
        if hint := self.did_you_mean(word, known):
            return hint
        if len(known) > _MAX_LISTED:
            return f"check the spelling against the {len(known):,} {plural}"
        return f"the {plural} are {', '.join(map(quote, known))}"


def our_word(word: str, valid: Collection[str]) -> str | None:
    """The valid key that means what another tool calls `word`, or something spelt much like it."""
    import difflib

    bare = word.lower().replace("_", "").replace("-", "")
    meanings: dict[str, str] = {}
    for keys, theirs in _OTHER_WORDS.items():
        if ours := next((key for key in keys if key in valid), None):
            meanings = dict.fromkeys(theirs.split(), ours) | meanings
    if bare in meanings or len(bare) > _MAX_COMPARED_LENGTH:
        return meanings.get(bare)
    # Our own keys compete, so that a slip in one of them is not taken for another tool's word.
    close = difflib.get_close_matches(bare, [*meanings, *(key.replace("_", "") for key in valid)], n=1, cutoff=0.82)
    return meanings.get(close[0]) if close else None
