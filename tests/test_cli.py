import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

from media import BAD_FILES, KIDS, PENGUIN

from ser_core.cli import main


def test_json_lines_in_order_with_failures_among_them(kids, tmp_path):
    bad = [make(tmp_path / name) for name, (make, _) in BAD_FILES.items()]
    files = [str(file) for file in (*bad, tmp_path / "missing.wav", KIDS)]
    done = subprocess.run(
        [sys.executable, "-m", "ser_core.cli", "analyze", *files, "--json"], capture_output=True, text=True
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert [line["file"] for line in lines] == files
    for line, (_, message) in zip(lines, BAD_FILES.values(), strict=False):
        assert message in line["error"]
    assert "no such file" in lines[-2]["error"]
    expected = kids.compare().to_dict()
    assert lines[-1].keys() == expected.keys()
    for name in ("words", "prediction", "baseline"):
        assert lines[-1][name] == expected[name]


def test_options_and_the_table(capsys):
    options = ["--text", "kids are talking by the door", "--metric", "unigram", "--n", "1", "--calibrate", str(PENGUIN)]
    assert main(["analyze", str(KIDS), *options]) == 0
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith("*")] == ["talking"]


def test_bad_settings_stop_before_any_file(capsys):
    assert main(["analyze", str(KIDS), "--n", "0"]) == 1
    assert capsys.readouterr() == ("", "ser: n must be a whole number of at least 1, not 0.\n")


def test_analysis_on_a_cpu_imports_no_heavy_library(kids):
    script = f"""
import sys, ser_core
ser_core.Analyzer().analyze({str(KIDS)!r}).compare()
assert not {{"gradio", "ser_core.train"}} & set(sys.modules)
assert "torch" not in sys.modules or ser_core.inference.hardware.device() != "cpu"
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_files_name_cannot_steer_the_terminal_or_stop_a_batch(tmp_path, capsys):
    (tricky := tmp_path / "\x1b]0;title\x07.flac").write_bytes(KIDS.read_bytes())
    assert main(["analyze", "\x1b[2J", "a" * 300, str(tricky), "--export", "json", "--out", str(tmp_path)]) == 1
    out, err = capsys.readouterr()
    assert "Kids are talking" in out
    assert "File name too long" in err
    assert "\x1b" not in out + err


def test_ctrl_c_in_the_middle_of_a_network_pass_ends_quietly(kids, talk):
    command = [sys.executable, "-m", "ser_core.cli", "analyze", str(KIDS), str(talk), "--json"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits "ignore"
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as running:
        assert json.loads(running.stdout.readline())["transcript"] == kids.transcript
        time.sleep(2.5)
        running.send_signal(signal.SIGINT)
        assert "Traceback" not in running.communicate()[1]
    assert running.returncode == 130


def test_a_cache_that_cannot_be_written_gets_one_line(tmp_path):
    (tmp_path / "file").touch()
    command = [sys.executable, "-m", "ser_core.cli", "prepare"]
    done = subprocess.run(
        command, env=os.environ | {"SER_CACHE": f"{tmp_path}/file/cache"}, capture_output=True, text=True
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, "Not a directory" in line) == (1, True)
