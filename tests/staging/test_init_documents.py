import yaml

from document_samples import zip_of
from knotary.settings import Settings
from knotary_staging.init.draft import draft_model


def test_a_tree_of_mail_is_one_source_and_no_office_file_is_left_out(bench, p, monkeypatch):
    copied = "".join(f"\t{n}a@a.example, {n}b@a.example, {n}c@a.example, \n" for n in range(200))
    mail = f"Message-ID: <1@a.example>\nFrom: a@a.example\nCc: b@a.example, \n{copied}\nCafé".encode("cp1252")
    files = {f"mail/{folder}/{name}": mail for folder in "123" for name in ("1.txt", "2.txt")}
    files |= {f"mail/{folder}/1.cats": "1,1,1" for folder in "123"}
    files |= {f"office/a.{extension}": "" for extension in ("doc", "jpg", "msg", "odt", "pptx", "rtf")}
    for name, content in (files | {"office/all.zip": zip_of({"a.pdf": "", "b.csv": ""})}).items():
        p.write(name, content)
    p.write("old.html", "<p>Café".encode("cp1252"))
    monkeypatch.chdir(p.folder)
    assert yaml.safe_load(draft_model(bench, Settings(p.folder, "default", {}), ["."])["model"]) == {
        "sources": {
            "mail": "mail/**/*.txt",
            "office": "office/*",
            "html_documents": {"path": "*.html", "encoding": "windows-1252"},
        },
        "extraction": {"documents": ["mail", "office", "html_documents"]},
    }
