import pytest

from jaxverify.files import atomic_file, atomic_folder


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic_file(tmp_path / "file") as file:
        file.write(b"new")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    for name in ("first", "second"):
        with atomic_folder(tmp_path / "folder") as draft:
            (draft / name).touch()
    with pytest.raises(OSError, match="disk full"), atomic_folder(tmp_path / "folder") as draft:
        (draft / "third").touch()
        raise OSError("disk full")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder", "second"]
