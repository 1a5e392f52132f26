"""What an author waits for: import, check, a cold build, and the build after an edit."""

import shutil
from functools import partial

from samples import build, document, imported, run
from wire import ROOT, TOOLSPEC, WORK, median_ms, table

EDITS = [
    ("查看一个贷款产品的完整配置。", "查看一个贷款产品的全部配置。"),
    ("args.maxAmount >= 1000", "args.maxAmount >= 2000"),
    ("\ntools:\n", "\ntools:\n  ping: { description: Ping., toolset: settings, http: GET /ping, effect: read }\n"),
]


def cold_and_edited(profile: str) -> list[object]:
    shutil.copytree(ROOT / "spec", WORK / "spec", dirs_exist_ok=True)
    spec = WORK / "spec/tools.yaml"
    shutil.rmtree(WORK / "build" / profile.replace("dev", "debug"), ignore_errors=True)
    cold, edited = median_ms(lambda: build(spec, profile), 1), []
    for old, new in EDITS:
        text = spec.read_text("utf-8")
        assert old in text, f"the spec no longer holds {old!r}"
        spec.write_text(text.replace(old, new), "utf-8")
        edited.append(median_ms(lambda: build(spec, profile), 1))
    return [profile, cold / 1000, *(ms / 1000 for ms in edited), f"{max(edited) / cold:.1%}"]


def by_size(operations: int) -> list[float]:
    source = document(operations)
    spec = imported(source)
    builds = []
    for profile in ("dev", "release"):
        # From the loan spec each time, so that nothing of the last sample is in the incremental cache.
        build(ROOT / "spec/tools.yaml", profile)
        builds.append(median_ms(partial(build, spec, profile), 1) / 1000)
    return [median_ms(lambda: imported(source), 5), median_ms(lambda: run(TOOLSPEC, "check", spec), 5), *builds]


def main() -> None:
    header = [
        "Profile",
        "Cold s",
        "A description edited, s",
        "A rule edited, s",
        "A tool added, s",
        "Worst share of cold",
    ]
    table(header, [cold_and_edited("dev"), cold_and_edited("release")])
    small, large = by_size(100), by_size(1000)
    ratios = [f"{many / few:.1f}x" for few, many in zip(small, large, strict=True)]
    header = ["Tools", "`import` ms", "`check` ms", "Build s, dev", "Build s, release"]
    table(header, [["100", *small], ["1,000", *large], ["Ratio", *ratios]])


if __name__ == "__main__":
    main()
