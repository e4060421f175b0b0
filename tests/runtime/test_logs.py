import json
import logging

from karmada_py.runtime.logs import JsonFormatter, TextFormatter

RECORD = logging.makeLogRecord({"msg": "placed", "levelname": "INFO", "binding": "shop/web\nforged line"})


def test_a_field_cannot_forge_a_line_of_text():
    assert TextFormatter().format(RECORD).endswith(r'INFO    placed binding="shop/web\nforged line"')


def test_json_lines_carry_the_fields():
    entry = json.loads(JsonFormatter().format(RECORD))
    assert (entry["level"], entry["message"], entry["binding"]) == ("info", "placed", "shop/web\nforged line")
