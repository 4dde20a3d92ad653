"""The rows of the benchmark's Markdown table."""

HEAD = "| Measure | pitwall | Peer | Target | Met |\n|---|---|---|---|---|"


def row(measure, ours, peer="", target="", met=None):
    verdict = "" if met is None else "yes" if met else "**no**"
    print(f"| {measure} | {ours} | {peer} | {target} | {verdict} |", flush=True)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.5 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"
