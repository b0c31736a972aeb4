"""Credentials stay out of memory. Every value here is a dummy, assembled so no scanner trips."""

import stat
import sys

import pytest

from mnemon_server.screening.screen import redacted
from tests.harness import files_holding
from tests.safety.secret_lines import lines

NOISE = "q7Zr2LmX9vKd4TbN8wYc3HsJ6fPg1AeU5oRiQx0nWa"
KEY_BLOCK = f"-----BEGIN OPENSSH {'PRIVATE'} KEY-----\n{NOISE}\n-----END OPENSSH PRIVATE KEY-----"
TOKEN = f"ghp_{NOISE[:36]}"
SECRETS = {
    KEY_BLOCK: "private key",
    f"AKIA{NOISE[:16].upper()}": "AWS access key",
    f"aws_secret_access_key = {NOISE[:40]}": "AWS access key",
    f"AIza{NOISE[:35]}": "Google credential",
    TOKEN: "GitHub token",
    f"令牌是{TOKEN}": "GitHub token",
    f"glpat-{NOISE[:20]}": "GitLab token",
    f"xoxb-123456789012-{NOISE[:24]}": "Slack token",
    f"sk_live_{NOISE[:24]}": "Stripe key",
    f"OPENAI_API_KEY=sk-proj-{NOISE}": "API key",
    f"sk-ant-api03-{NOISE}": "API key",
    f"npm_{NOISE[:36]}": "package registry token",
    f"eyJ{NOISE[:17]}.eyJ{NOISE[:30]}.{NOISE}": "JSON Web Token",
    f"Authorization: Bearer {NOISE}": "bearer token",
    f"postgres://app:{NOISE[:9]}@db.example.com/shop": "password in a URL",
    f"redis://:{NOISE[:9]}@localhost:6379": "password in a URL",
    f"postgres://app:p#{NOISE[:9]}@db/shop": "password in a URL",
    f"jdbc:postgresql://db/shop?user=app&password={NOISE[:9]}": "password in a URL",
    f"authorization: bearer\n{NOISE}": "bearer token",
    f"DB_PASSWORD={NOISE[:12]}": "password in a setting",
    f"host=db password='{NOISE[:9]}&!'": "password in a setting",
    f"Authorization: Basic {NOISE[:24]}": "password in a header",
    KEY_BLOCK.replace(" ", "\n"): "private key",
    rf"first line\n{TOKEN}": "GitHub token",
    f"next=%2F%3Ftoken%3D{TOKEN}": "GitHub token",
}
HARMLESS = [
    "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8.",
    "The tenant is 123e4567-e89b-12d3-a456-426614174000.",
    "sha256:fb3ae3ccf29e3ee4894fa428c6f6229a8fb4a8b417b98ff2055b2b99a01b104c",
    "Rotate the token monthly; the private key lives in the vault.",
    "GitHub tokens start with ghp_ and OpenAI keys with sk-.",
    "Send a Bearer token in the Authorization header.",
    "The branch is task-1234-refactor-authentication-middleware.",
    "Follow the sk-learn-compatible-estimator-api.",
    "Connect with postgres://app:${DB_PASSWORD}@db/shop or mysql://user:<password>@host.",
    "Clone ssh://git@example.com:22/shop.git, then open http://localhost:8080/@vite/client.",
    "Pull docker://node:20@sha256:fb3ae3cc and open http://localhost:3000?to=ops@example.com.",
    "DB_PASSWORD=$Vault2Password, connect(password=readFromS3Vault()), password=args.password2",
    "Never send ?password=xxxx, ?password=${PASSWORD} or Authorization: Basic authentication.",
    "-----BEGIN PUBLIC KEY-----",
    "AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE and BOT_TOKEN=123456:ABC-DEF...",
    f"Sec-WebSocket-Key: {NOISE[:22]}==\nchecksum/secret: {NOISE}",
]


def test_each_kind_is_refused_by_name_without_being_echoed_stored_or_logged(start, root, capfd):
    server = start()
    for secret, kind in SECRETS.items():
        refusal = server.refusal("remember", content=f"Use {secret} for staging.")

        assert (refusal.kind, refusal.data["secretKind"]) == ("secretDetected", kind)
        assert NOISE[:9].lower() not in f"{refusal.message}{refusal.data}".lower()
    server.stop()
    assert NOISE[:9] not in capfd.readouterr().err
    assert files_holding(root, NOISE[:9]) == []


def test_hashes_ids_placeholders_and_prose_about_tokens_pass(server):
    for text in HARMLESS:
        assert server.call("remember", content=text)["action"] == "stored"


@pytest.mark.parametrize("seed", range(3))
def test_95_percent_of_credentials_are_found_and_at_most_2_percent_of_harmless_lines(seed):
    credentials, harmless = (
        [line for line, _ in lines(n, seed)] for n in ("credentials", "harmless")
    )

    missed = [line for line in credentials if redacted(line) == line]
    mistaken = [line for line in harmless if redacted(line) != line]

    assert min(len(credentials), len(harmless)) >= 150
    assert len(missed) <= 0.05 * len(credentials), missed
    assert len(mistaken) <= 0.02 * len(harmless), mistaken


def test_no_further_syntax_is_missed_whatever_its_value():
    draws = zip(*(lines("credentials", seed) for seed in range(4)), strict=True)

    missed = [each[0][0] for each in draws if all(redacted(line) == line for line, _ in each)]

    assert [line.split()[0][:9] for line in missed] == ["community", "password:", "sonar.log"]


def test_redacting_takes_the_value_alone_and_leaves_a_text_that_can_be_stored(server):
    for before, after in {
        f"Server=db;Password={NOISE[:12]};Port=1": "Server=db;Password=[redacted];Port=1",
        f'{{"password": "{NOISE[:9]}", "a": 1}}': '{"password": "[redacted]", "a": 1}',
        f"postgres://app:p@{NOISE[:9]}@db/shop": "postgres://app:[redacted]@db/shop",
        f'api_keys = ["{NOISE}", "{NOISE[9:]}"]': 'api_keys = ["[redacted]"]',
        f"İ export GH_TOKEN={TOKEN} # CI": "İ export GH_TOKEN=[redacted] # CI",
        f"X-API-Key: {NOISE * 20}\nHost: a": "X-API-Key: [redacted]\nHost: a",
        f"{KEY_BLOCK}\nThen log in.": f"{KEY_BLOCK}\nThen log in.".replace(NOISE, "[redacted]"),
    }.items():
        assert redacted(before) == after
    everything = "\n".join(line for line, _ in lines("credentials", 0))
    server.call("documents.create", title="Settings", content=redacted(everything))


def test_redacting_leaves_no_part_of_a_value():
    for line, values in lines("credentials", 0):
        if values and len(value := max(values, key=len)) > 9 and redacted(line) != line:
            assert value[:6] not in redacted(line) and value[-6:] not in redacted(line)


def test_every_field_of_every_tier_is_screened(server, root):
    fine = {"content": "Deploys freeze on Fridays."}
    writes = [
        ("remember", fine | {"tags": ["ok", TOKEN]}, "tags.1"),
        ("remember", fine | {"source": TOKEN}, "source"),
        ("memories.import", {"items": [fine, {"content": KEY_BLOCK}]}, "items.1.content"),
        ("runtime.add", {"target": "user", "content": KEY_BLOCK}, "content"),
        ("documents.create", fine | {"title": TOKEN}, "title"),
        ("spaces.create", {"name": "Ops", "description": TOKEN}, "description"),
    ]
    for method, params, field in writes:
        assert server.refusal(method, **params).data["field"] == field

    assert server.call("memories.list")["total"] == 0
    assert files_holding(root, NOISE[:9]) == []


def test_a_stored_secret_can_be_removed_and_undone_and_is_then_reported(start):
    start(screenSecrets=False).call("runtime.add", target="memory", content=f"CI uses {TOKEN}.")
    server = start()

    removal = server.call("runtime.remove", target="memory", oldText=TOKEN)
    undo = server.call("history.undo", operationId=removal["operationId"])

    assert [problem["kind"] for problem in undo["problems"]] == ["secretDetected"]
    assert TOKEN not in str(undo)
    assert server.call("runtime.list")["entries"][0]["content"] == f"CI uses {TOKEN}."


@pytest.mark.parametrize(
    "unit",
    [
        "sk-",
        "eyJ",
        "://a",
        "://:",
        "?password=<",
        "://:{",
        "Bearer ",
        "-eyJaaaaaaaa",
        "pass",
        "mysql ",
        "pw=",
        "token:",
    ],
)
def test_text_made_of_token_prefixes_does_not_stall_screening(server, unit):
    content = unit * (1_000_000 // len(unit)) + " " + TOKEN

    assert (
        server.refusal("documents.create", title="Noise", content=content).kind == "secretDetected"
    )


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_everything_in_the_root_is_private(server, root):
    server.call("remember", content="Deploys freeze on Fridays.")
    server.call("runtime.add", target="user", content="Prefers short answers.")
    server.call("documents.create", title="Runbook", content="Drain, then restart.")
    server.call("view.compile", sessionId="s", turnId="t", prompt="When do deploys freeze?")
    server.call("documents.search", query="drain")
    server.call("turn.end", sessionId="s", turnId="t")
    server.stop()

    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in [root, *root.rglob("*")]}

    assert modes == {path: 0o700 if path.is_dir() else 0o600 for path in modes}


def test_no_error_repeats_a_secret_that_was_sent_in_the_wrong_place(server, capfd):
    turn = {"sessionId": "chat", "turnId": "1"}
    server.call("view.compile", **turn)
    revision = server.call("settings.get")["revision"]
    for secret in (TOKEN, KEY_BLOCK, f"eyJ{NOISE}.eyJ{NOISE * 9}.{NOISE}"):
        refusals = [
            server.refusal("recall", query="kiln", **{secret: True}),
            server.refusal("view.compile", budget={secret: 1}, **turn),
            server.refusal("view.call", tool="mnemon_recall", input={secret: 1}, **turn),
            server.refusal("settings.update", revision=revision, settings={secret: 1}),
            server.refusal("providers.test", id="honcho", settings={secret: 1}),
            server.refusal("view.call", tool=secret, **turn),
            server.refusal("documents.get", id=secret),
            server.refusal("recall", query="kiln", spaceIds=[secret]),
            server.refusal("runtime.remove", target="memory", oldText=secret),
            server.refusal(secret),
        ]
        for refusal in refusals:
            assert NOISE[:12] not in f"{refusal.message} {refusal.data}"
    assert NOISE[:12] not in capfd.readouterr().err
    assert "spaceID: unknown key" in server.refusal("remember", content="A", spaceID="a").message
