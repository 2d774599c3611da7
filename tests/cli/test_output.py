import pytest

from jaxverify.cli.output import check_destination, write_output
from jaxverify.errors import UserError


def test_results_are_on_disk_as_they_come_and_a_failure_loses_nothing(tmp_path):
    path, partial = tmp_path / "out.jsonl", tmp_path / "out.jsonl.partial"
    path.write_text("earlier")

    def pieces():
        yield "first\n"
        assert partial.read_text() == "first\n"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_output(pieces(), path)
    assert (path.read_text(), partial.read_text()) == ("earlier", "first\n")

    write_output(["whole\n"], path)
    assert (path.read_text(), partial.exists()) == ("whole\n", False)


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    write_output(["é"], tmp_path / "link")
    assert (tmp_path / "target").read_bytes() == "é".encode()


@pytest.mark.parametrize(
    ("name", "message"), [(".", "is a folder"), ("no/out", "no folder"), ("in", "also an input")]
)
def test_a_bad_destination_is_refused(tmp_path, name, message):
    (tmp_path / "in").write_text("claims")
    with pytest.raises(UserError, match=message):
        check_destination(tmp_path / name, [tmp_path / "in"])
