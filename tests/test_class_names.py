import ast
from collections import Counter

from support import REPOSITORY


def test_each_class_name_is_used_once():
    modules = [ast.parse(path.read_text()) for path in (REPOSITORY / "runner").rglob("*.py")]
    names = Counter(node.name for module in modules for node in module.body if isinstance(node, ast.ClassDef))
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
