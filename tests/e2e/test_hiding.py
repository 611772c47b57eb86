"""Which files a job gets."""

import json
import os
from pathlib import Path

SECRET = "made-up secret 4711\n"
PRIVATE = f"-----BEGIN PRIVATE KEY-----\n{SECRET}-----END PRIVATE KEY-----\n"
BUNDLE = "-----BEGIN CERTIFICATE-----\nmadeup\n-----END CERTIFICATE-----\n"
LIST = "find . ! -type d"


def seen(w, *options, **more):
    """The files that a job finds below the folder in which it starts."""
    return {line[2:] for line in w.sh(LIST, *options, **more).out.splitlines()}


def make(w, *groups):
    w.write({name: "text\n" for group in groups for name in group})


def test_the_defaults_hide_secrets_and_spare_ordinary_files(w):
    names = """.env capitals/.ENV .env.local .env.production.local .env~ .env.swp #.env# prod.env prod.env.old
        app/deep/.env site.template/.env .ssh/config .ssh/id_rsa.pub .aws/credentials .netrc id_ed25519
        store.p12 release.jks credentials.json terraform.tfstate app/.docker/config.json raw.key""".split()
    hidden = dict.fromkeys([*names, ".env copy"], SECRET)
    hidden |= dict.fromkeys(["tls/server.pem", "tls/server.key", "id_rsa_work", "service-account.json"], PRIVATE)
    hidden |= {
        "both.pem": BUNDLE + PRIVATE,
        "wide.pem": (BUNDLE + PRIVATE).encode("utf-16"),
        "ta.key": "-----BEGIN OpenVPN Static key V1-----\n" + SECRET,
        "web/.npmrc": "//registry.invalid/:_authToken=" + SECRET,
    }
    names = """.env.example .env.sample .env.local.example example.env id_rsa.pub environment.py env/config.py
        node_modules/dotenv/.env node_modules/x/test.key lib/site-packages/x/credentials.json
        py/.env/pyvenv.cfg py/.env/bin/activate""".split()
    staying = dict.fromkeys(names, "text\n") | {
        "tls/ca-bundle.pem": BUNDLE,
        "talk.key": b"PK\3\4" + bytes(20000),
        ".npmrc": "//registry.invalid/:_authToken=${NPM_TOKEN}\n",
    }
    w.write(hidden | staying)
    assert seen(w) == set(staying)


def test_denials_match_at_any_depth_in_any_case_and_form(w):
    hidden = ["payroll/a", "x/y/PAYROLL/b", "x/Q1.XLSX", "re\u0301sume\u0301.txt", "x/R\u00c9SUM\u00c9.txt", "top",
              "Dot", "docs/private/c", "logs/a/b/raw", "STRASSE"]
    staying = ["x/payroll", "payroll2/a", "x/top", "x/dot", "x/docs/private/c", "logs/raw2", "resume.txt"]
    make(w, hidden, staying)
    patterns = ["Payroll/", "*.xlsx", "r\u00e9sum\u00e9.txt", "/top", "./dot", "docs/private", "logs/**/raw", "straße"]
    w.write({"../task.json": json.dumps({"command": ["sh", "-c", LIST], "hide": patterns})})
    run = w.atl("run", "../task.json")
    assert {line[2:] for line in run.out.splitlines()} == set(staying)
    assert "matches nothing" not in run.err


def test_grants_are_anchored_keep_their_case_and_lose_to_denials(w):
    granted = ["notes/a", "notes/deep/b", "top.md", "x/y/z.csv", "cafe\u0301/menu", "out/old"]
    # On a volume that ignores case, Notes/a is notes/a once more.
    make(w, granted, ["x/notes/a", "Notes/a", "TOP2.MD", "x/deep.md", "other", "notes/.env", "notes/tax/c"])
    options = [f"--read={pattern}" for pattern in ("notes/", "*.md", "**/*.csv", "caf\u00e9/", "notes/tax/c")]
    assert seen(w, *options, "--change", "out/", "--hide", "TAX") == set(granted)


def test_changes_outside_the_grants_are_held(w):
    make(w, ["notes/a", "x/notes/a", "notes/Locked/a"])
    script = "for f in notes/a x/notes/a notes/Locked/a notes/new.lock; do echo more >> $f || :; done"
    files = w.job(script, "--change", "notes/", "--protect", "locked/", "--protect", "*.LOCK", code=1).files
    assert [path for path, entry in files.items() if not entry["held"]] == ["notes/a"]
    assert files["x/notes/a"]["held"]


def test_typed_paths_start_from_the_current_folder(w):
    make(w, ["sub/a", "sub/deep/a", "a", "b", "sub/b", "c", "sub/c", "sub/[1].txt", "sub/1.txt", "sub/x.log", "x.log"])
    w.commit()
    (w.root / "way").symlink_to(w.project)
    typed = ["./a", "../b", w.project / "sub/c", w.root / "way/c", "./[1].txt", "./*.log"]
    run = w.job("cd ..; find . -name .git -prune -o -type f -print", *[f"--hide={path}" for path in typed],
                cwd=w.project / "sub")
    assert set(run.err.split()) == {"./a", "./x.log", "./sub/deep/a", "./sub/b", "./sub/1.txt"}
    patterns = json.loads(Path(run.job["task"]["file"]).read_text())["hide"]
    assert patterns == ["/sub/a", "/b", "/sub/c", "/c", r"/sub/\[1].txt", "/sub/*.log"]


def test_a_denial_that_matches_nothing_gets_a_warning(w):
    make(w, ["secrets/a", "Makefile"])
    run = w.sh("true", "-q", "--hide=secerts/", "--hide=secrets/", "--protect=Makefile/", "--protect=makefile")
    assert run.err.splitlines() == [
        'atl: warning: the hide pattern "secerts/" matches nothing in the project',
        'atl: warning: the protect pattern "Makefile/" matches nothing in the project',
    ]


def test_unhide_lifts_a_default_and_nothing_else(w):
    lifted = [".env.test", "app/.env.test", ".aws/config", "dev.key"]
    make(w, lifted, [".env", ".aws/credentials", "mine/.env.test", ".env.example"])
    options = ["--unhide=.env.test", "--unhide=.aws/config", "--unhide=dev.key", "--hide=mine", "--hide=*.example"]
    assert seen(w, *options) == set(lifted)


def test_another_name_does_not_bring_a_hidden_file_back(w):
    w.write({".env": SECRET, "secrets/deep/a": SECRET, "config/real": SECRET, "plain": "text\n"})
    for old, new in (".env", "one"), ("secrets/deep/a", "two"), ("plain", "twin"):
        os.link(w.project / old, w.project / new)
    (w.project / ".env.local").symlink_to("config/real")
    (w.project / "soft").symlink_to(".env")
    (w.project / "absolute").symlink_to(w.project / ".env")
    run = w.sh("cat one two soft absolute .env.local config/real plain twin || :", "--hide", "secrets/")
    assert run.out == "text\ntext\n"


def test_hidden_content_is_stored_nowhere_and_survives_keep(w):
    w.write({".env": SECRET, "secrets/a": SECRET, "ungranted": SECRET, "open/a": "public words\n"})
    run = w.job("rm -r open/a; echo new > open/b", "--hide", "secrets/", "--read", "open/")
    assert run.job["copy"]["hidden"] == [".env", "secrets/"] and set(run.files) == {"open/a", "open/b"}
    stored = b"".join(path.read_bytes() for path in w.state.rglob("*") if path.is_file())
    assert b"public words" in stored and SECRET.encode() not in stored
    w.atl("keep")
    assert [w.read(name) for name in (".env", "secrets/a", "ungranted")] == [SECRET] * 3


def test_the_signing_key_is_hidden_under_any_name(w):
    make(w, ["a"])
    w.atl("key", "--new", "ci-signer")
    assert seen(w, env={"ATL_SIGNING_KEY_FILE": "ci-signer"}) == {"a"}
