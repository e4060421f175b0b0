from pathlib import Path

from karmada_py.api.crds import generated_files


def test_the_crds_folder_is_what_the_models_generate():
    stored = {path.name: path.read_text() for path in (Path(__file__).parents[2] / "crds").iterdir()}
    assert stored == generated_files(), "run: python -m karmada_py.api.crds crds"
