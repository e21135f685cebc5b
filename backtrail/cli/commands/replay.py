import typer

from backtrail.cli import shared


def command(run: shared.RunName, problem: shared.Problems = None, pdb: shared.Pdb = False) -> None:
    """Run the controllers again on the journal alone, and check the results."""
    from backtrail import api
    from backtrail.reports.traces import text

    with shared.post_mortem(pdb):
        replayed = api.replay(run, problems=problem or (), debug=pdb)
    if not problem:
        shared.conclude(replayed)
        return
    # The report would show scores of episodes that were not checked.
    episodes = [e for name in dict.fromkeys(problem) for e in replayed.episodes(problem=name)]
    typer.echo("\n".join(text.painted(text.listing(episodes, replayed.arms), colour=False)))
    typer.echo("These episodes replay as they were recorded.", err=True)
    raise typer.Exit(int(any(episode.outcome == "failed" for episode in episodes)))
