"""The indented commands of the README and the docs, on small files with the names that they use."""

import asyncio
import io
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import aiospamc
import numpy as np
import pandas as pd
import pytest
from games import mail
from samples import mail_folders, message, table, text, tiny_encoder, write
from sklearn.datasets import dump_svmlight_file

import advgame

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These need the network, or measure speed. test_sample.py and test_ranks.py run the rest.
NOT_RUN = ("python3 -m venv", "npm ", "tar ", "python scripts/b")
SMALL_STUDY = "size=20 tuning_draws=1 first_draws=2 draws=2 regs=[10] stride=99 timed_sizes=[20]"


def commands(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    lines = re.findall(r"^    ((?:advgame|python3?|npm|tar) .*)", prose.replace("\\\n", ""), re.M)
    return [line for line in lines if not line.startswith(NOT_RUN) and "ddp" not in line]


EVERY_COMMAND = {command for page in PAGES for command in commands(page)}
SERVERS = sorted(command for command in EVERY_COMMAND if command.startswith("advgame serve"))
COMMANDS = sorted(EVERY_COMMAND.difference(SERVERS))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("files")
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    mail_folders(root / "mail")
    mail_folders(root / "later_mail", n=40)
    write(root / "inbox/1.eml", message("lunch"))
    write(root / "message.eml", message("cheap pills casino bonus free winner"))
    texts = pd.DataFrame({"body": [text(spam, rng) for spam in y], "class": y})
    texts.replace({"class": {0: "ham", 1: "spam"}}).to_csv(root / "messages.csv", index=False)
    texts[["body"]].to_csv(root / "new.csv", index=False)
    payments = table().assign(
        is_fraud=lambda t: 1 * (t.pop("label") == "fraud"), browser=lambda t: t.city
    )
    payments.to_csv(root / "payments.csv", index=False)
    payments.to_csv(root / "later_payments.csv", index=False)
    payments.assign(chargeback=0, notes="none").to_parquet(root / "payments.parquet")
    dump_svmlight_file(*mail(200), str(root / "enron1.svmlight.gz"))
    advgame.train(
        f"data.path={root}/mail",
        "tune=false",
        "learner.lower=0",
        "adversary=insert",
        f"output_dir={root}/run",
    )
    paths = (f"data.path={root}/payments.csv", f"output_dir={root}/fraud")
    rules = "adversary.columns={browser: both}"
    advgame.train(*paths, rules, "tune=false", "baselines=false", "max_steps=3", "target_fpr=0.1")
    return root


def test_the_pages_have_commands():
    assert len(COMMANDS) >= 15


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.usefixtures("short_study")
def test_a_command_succeeds(command, files, cli, monkeypatch):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    command, _, stdin = command.partition(" < ")
    if stdin:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(stdin).read_bytes())))
    _, name, *arguments = shlex.split(command.partition(" > ")[0], comments=True)
    if name == "train":
        shutil.rmtree("run")
        shutil.rmtree("fraud")
        arguments.append("tune=false")
        if "text_encoder" in command:
            tiny_encoder()
        if re.search("digits|mlp|encoder", command) and "max_epochs" not in command:
            arguments.append("max_steps=2")
        if not re.search("data.path|digits", command):
            arguments.append("data.path=mail")  # and not the much larger sample
    if "--fpr" in arguments:  # these few messages support no rate as low as the docs'
        arguments += ["--fpr", "0.1", "--unsure-fpr", "0.2"]
    if name == "learn" and {"--undo", "--forget"} & set(arguments):
        advgame.learn("run", spam=["message.eml"])
    if name == "reproduce":
        design = "short" if "quick=true" in arguments else "full"
        arguments += ["jobs=1", *(f"{design}.{setting}" for setting in SMALL_STUDY.split())]
    code, out, err = cli(name, *arguments)
    assert code == 0, err
    assert out


@pytest.mark.parametrize("command", SERVERS)
def test_a_server_answers(command, files):
    shutil.copytree(files / "run", "run")
    *arguments, option, _ = command.split()[1:]
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    address = {"--port": {"host": "127.0.0.1", "port": port}, "--socket": {"socket_path": "s"}}
    own_place = {"--port": str(port), "--socket": "s"}[option]
    program = [Path(sys.executable).with_name("advgame"), *arguments, option, own_place]
    with subprocess.Popen(program, stderr=subprocess.PIPE) as server:
        try:
            assert b"Listening" in server.stderr.readline()
            spam = (files / "message.eml").read_bytes()
            assert asyncio.run(aiospamc.check(spam, **address[option])).headers.spam.value
        finally:
            server.terminate()
    assert server.returncode == 0


def test_the_readmes_first_command_trains_a_filter():
    [arguments] = re.findall(r"&& \.venv/bin/python (.*)", (ROOT / "README.md").read_text())
    script, *overrides = arguments.split()
    subprocess.run([sys.executable, ROOT / script, *overrides], check=True, capture_output=True)
    [folder] = Path("runs").iterdir()
    assert advgame.load(folder).certificate["converged"]


def test_the_small_install_has_all_that_scoring_and_serving_import(files):
    """Its list is a part of the dependencies, and every other library is hidden."""
    lines = (ROOT / "requirements-scoring.txt").read_text().splitlines()[1:]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(lines) <= set(project["dependencies"])
    others = {re.split("[<>=]", each)[0] for each in set(project["dependencies"]) - set(lines)}
    hidden = [
        module
        for module, distributions in packages_distributions().items()
        if others.issuperset(each.lower() for each in distributions)
    ]
    assert {"torch", "pandas", "sklearn"} <= set(hidden)
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({hidden})); import advgame.cli.serve;"
        "from pathlib import Path; from advgame.serving.telling import Telling;"
        "Telling(Path(sys.argv[2]), None);"
        "from advgame.cli.main import main; sys.exit(main())"
    )
    shutil.copytree(files / "run", "run")
    arguments = ["predict", "run", files / "mail", "--explain", "--guarantee"]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True, capture_output=True)
