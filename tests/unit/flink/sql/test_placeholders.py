import json
from urllib.parse import quote

import pytest

from sloth.base.errors import Code, Refused
from sloth.base.masking import MASK, masked
from sloth.flink.causes import root_cause, sentence
from sloth.flink.reserved_options import check_options
from sloth.flink.sql.placeholders import Values, fill_text
from sloth.flink.sql.script import Mistake, split_script
from sloth.flink.sql.substitution import fill_statement, secrets_in_expressions

VALUES = Values({"n": "1 +\n2", "odd": "it's `x` ${secret:p}"}, {"p": "p'; DROP"})


def filled(sql):
    return fill_statement(split_script(sql)[0], VALUES)


def test_a_value_stays_inside_its_quotes_and_is_not_filled_again():
    sql = "SELECT ${var:n}, '${secret:p}', `${var:odd}` /* ${var:none} */ FROM t /*+ H('${var:odd}') */"
    assert filled(sql).text == (
        "SELECT 1 +\n2, 'p''; DROP', `it's ``x`` ${secret:p}` /* ${var:none} */ "
        "FROM t /*+ H('it''s `x` ${secret:p}') */"
    )
    assert fill_text("${var:odd} ${secret:p} ${HOME}", VALUES) == "it's `x` ${secret:p} p'; DROP ${HOME}"


def test_a_place_in_the_filled_text_maps_to_what_the_user_wrote():
    statement = filled("\n  SELECT ${var:n}, ${var:n}, x")
    assert statement.locate(2, 1) == (2, 10)
    assert statement.locate(3, 4) == (2, 30)


@pytest.mark.parametrize(
    ("sql", "code", "column"),
    [
        ("SELECT ${secret:p}", Code.INVALID_SQL, 8),
        ("SELECT 'a${secret:other}'", Code.UNKNOWN_SECRET, 10),
        ("SELECT ${var:other}", Code.UNKNOWN_VARIABLE, 8),
    ],
)
def test_a_bad_placeholder_is_a_mistake_at_its_place(sql, code, column):
    with pytest.raises(Mistake) as mistake:
        filled(sql)
    assert (mistake.value.code, mistake.value.column) == (code, column)


def test_values_cannot_make_a_text_huge():
    with pytest.raises(Refused, match="stand for over"):
        fill_text("${var:a}" * 1000, Values({"a": "x" * 60_000}))


def test_a_secret_is_refused_where_it_would_reach_a_command_line():
    check_options({"s3.secret-key": "${secret:p}"})
    with pytest.raises(Refused, match="process list"):
        check_options({"env.java.opts.all": "-Dkey=${secret:p}"})


SECRET = 'hunter2\'s  "kéy"\nsecond-line'


@pytest.mark.parametrize(
    "spell",
    [
        str,
        sentence,
        json.dumps,
        quote,
        lambda text: text.replace("'", "''"),
        lambda text: sentence("x" * 490 + text),
        lambda text: root_cause("java.lang.Exception: " + text.replace("\n", "\n\n")),
    ],
)
def test_a_secret_is_masked_however_an_error_spells_it(spell):
    shown = masked(spell(SECRET), [SECRET, "unrelated"])
    assert MASK in shown
    assert "hunt" not in shown
    assert "second" not in shown


def test_secrets_that_overlap_both_go_and_a_short_one_only_as_a_word():
    assert masked("<abcdefghij> in line", ["abcdefg", "defghij", "in"]) == f"<{MASK}> {MASK} line"


@pytest.mark.parametrize(
    "value",
    ["jdbc:x://h?user=u&password=p%40ss-word", "redis://:p%40ss-word@h", 'Jaas password="p@ss-word";'],
)
def test_the_password_inside_a_secret_is_masked_alone(value):
    assert masked("bad password p@ss-word", [value]) == f"bad password {MASK}"


def test_secrets_in_expressions_are_told_from_those_in_options():
    script = """SET 'a' = '${secret:set}';
      CREATE TABLE t (k STRING, h AS MD5(k || '${secret:column}')) WITH ('a' = '${secret:a}', 'b' = '${secret:b}');
      INSERT INTO s SELECT * FROM t /*+ OPTIONS('a' = '${secret:hint}') */ -- '${secret:comment}'
      WHERE k || 'x' = '${secret:right}' OR k || '${secret:left}' = 'x'"""

    assert secrets_in_expressions(script) == ["column", "left", "right"]
