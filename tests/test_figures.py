"""Quantiles, bands, box plots, styles, and figures against the settings of a study."""

import csv

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from study_support import UNIFORM

import manyarms as ma
from manyarms.cli import main
from manyarms.results.metrics import METRICS, Estimate, Metric

STUDY = {
    "horizon": 300,
    "replications": 4,
    "seed": 1,
    "figures": [],
    "policies": [{"policy": "ucb-v", "arms": [40, 2]}, {"policy": "kl-air"}],
    "reservoirs": [{"beta": [1, 2]}],
}


def axes():
    return Figure().subplots()


def curves(ax):
    return {line.get_label(): line.get_xydata().tolist() for line in ax.lines}


def final(result):
    return pytest.approx(result.regret[:, -1].mean())


@pytest.fixture(scope="module")
def results():
    policies = {"air": ma.UCBAIR(), "five": ma.UCBV(arms=5)}
    return ma.compare(policies, UNIFORM, 300, replications=21, rng=4)


def test_quantiles_are_order_statistics(results):
    result = results["five"]
    ordered = np.sort(result.regret, axis=0)
    np.testing.assert_allclose(result.quantiles("regret", [0.05, 0.5, 1]), ordered[[1, 10, 20]])
    assert result.quantiles("simple-regret", 0.5).shape == result.times.shape
    for levels in ([5, 95], ["a"], [np.nan]):
        with pytest.raises((TypeError, ValueError), match="levels"):
            result.quantiles("regret", levels)


def test_a_band_lies_between_the_quantiles(results):
    ax = results["five"].plot(axes(), quantiles=(0.1, 0.9))
    corners = ax.collections[0].get_paths()[0].vertices
    ends = np.unique(corners[corners[:, 0] == 300, 1])
    assert ends == pytest.approx(np.sort(results["five"].regret[:, -1])[[2, 18]])
    assert "10% to 90%" in ax.get_ylabel()


def test_boxes_show_the_quartiles_and_every_outlier(results):
    ax = results.plot(axes(), box=True, quantiles=(0.05, 0.95))
    results["air"].plot(ax, box=True, label="$again$", color="red")
    assert [text.get_text() for text in ax.get_xticklabels()] == ["air", "five", r"\$again\$"]
    ordered = np.sort(results["five"].regret[:, -1])
    assert np.unique(ax.patches[1].get_path().vertices[:5, 1]) == pytest.approx(ordered[[5, 15]])
    assert ordered[-1] in np.concatenate([line.get_ydata() for line in ax.lines])
    assert to_hex(ax.patches[2].get_facecolor()) == "#ff0000"


def test_style_and_scales_pass_through(results):
    ax = results["air"].plot(axes(), c="red", ls=":", lw=3, xscale="linear", yscale="linear")
    (line,) = ax.lines
    assert (line.get_color(), line.get_linestyle(), line.get_linewidth()) == ("red", ":", 3)
    assert to_hex(ax.collections[0].get_facecolor()[0]) == "#ff0000"
    assert ax.get_xscale() == ax.get_yscale() == "linear"


def test_curves_added_before_and_after_look_different(results):
    ax = axes()
    ax.plot([1, 2], [1, 2])
    results.plot(ax)
    ax.plot([1, 2], [3, 4])
    assert len({line.get_linestyle() for line in ax.lines}) == 4
    assert len({to_hex(line.get_color()) for line in ax.lines}) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantiles": (5, 95)}, "at most 1"),
        ({"xscale": "cubic"}, "log or linear"),
        ({"box": True, "bound": True}, "line over time"),
        ({"against": "beta"}, "here there is none"),
    ],
)
def test_a_figure_that_cannot_be_drawn_leaves_the_axes_alone(results, options, message):
    with pytest.raises(ValueError, match=message):
        results.plot(ax := axes(), **options)
    assert not ax.lines


def test_figures_against_a_policys_and_a_reservoirs_setting(tmp_path):
    found = ma.run_study(STUDY, tmp_path)
    first, second = found.values()
    assert curves(found.plot(axes(), against="beta")) == {
        name: [[1, final(first[name])], [2, final(second[name])]] for name in first
    }
    assert curves(ma.load(tmp_path / "2-beta-2.npz").plot(axes(), against="arms")) == {
        "UCBV": [[2, final(second["UCBV arms=2"])], [40, final(second["UCBV arms=40"])]],
        "KLAIR": [[2, final(second["KLAIR"])], [40, final(second["KLAIR"])]],
    }
    assert list(curves(found.plot(axes(), against="arms")))[-2:] == [
        "UCBV, beta=2",
        "KLAIR, beta=2",
    ]


def test_every_result_is_on_a_figure_against_a_setting(tmp_path):
    def drawn(folder, policies):
        found = ma.run_study(STUDY, tmp_path / folder, policies=policies, reservoirs={"beta": 1})
        ax = found.plot(axes(), against="growth")
        heights = {y for line in ax.lines for y in line.get_ydata()}
        means = [result.regret[:, -1].mean() for result in found["beta=1"].values()]
        assert sorted(heights) == pytest.approx(sorted(means))
        return list(curves(ax))

    swept = [{"policy": "ucb-air"}, {"policy": "ucb-air", "growth": [0.3, 0.4]}]
    assert drawn("swept", swept) == ["UCBAIR, growth not set", "UCBAIR"]
    clashing = [
        {"name": "a", "policy": "ucb-air", "growth": 0.3},
        {"name": "b", "policy": "ucb-air", "growth": 0.3, "exploration": 0},
        {"name": "c", "policy": "ucb-air", "growth": 0.4},
    ]
    assert drawn("clashing", clashing) == ["a", "b", "c"]


def test_a_new_metric_needs_only_its_entry(tmp_path, monkeypatch):
    def extremes(samples):
        return Estimate(samples.mean(axis=0), samples.min(axis=0), samples.max(axis=0))

    metric = Metric("pulls an arm", lambda result: result.times / result.arms, extremes)
    monkeypatch.setitem(METRICS, "per_arm", metric)
    found = ma.run_study(
        STUDY, tmp_path, metrics="per-arm", figures="svg", box=True, against="beta"
    )
    results = found["beta=1"]
    assert [ends[-1] for ends in results["UCBV arms=2"].estimate("per_arm")] == [150] * 3
    assert results["UCBV arms=40"].quantiles("per_arm", 0.5)[-1] == 7.5
    assert results.difference("UCBV arms=2", metric="per_arm").mean[-1] == 142.5
    ax = results["KLAIR"].plot(axes(), metric="per_arm")
    highest = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert highest == (results["KLAIR"].times / results["KLAIR"].arms).max()
    assert ["pulls an arm" in path.read_text() for path in tmp_path.glob("*.svg")] == [True] * 5
    figure = str(tmp_path / "a.svg")
    assert main(["plot", str(tmp_path / "1-beta-1.npz"), figure, "--metric", "per-arm"]) == 0


def test_varied_settings_are_columns(tmp_path):
    policies = [{"policy": "greedy", "beta": [0.5, 1]}, *STUDY["policies"]]
    frame = ma.run_study(STUDY, tmp_path, policies=policies).to_frame()
    with (tmp_path / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))
    columns = ["policy_beta", "reservoir_beta", "policy_arms"]
    assert list(rows[0])[-3:] == list(frame)[-3:] == columns
    row = next(r for r in rows if (r["reservoir"], r["policy"]) == ("beta=2", "UCBV arms=40"))
    assert [row[column] for column in columns] == ["", "2.0", "40"]
    chosen = frame.query("reservoir_beta == 2 and policy_arms == 40")
    assert (set(chosen.reservoir), set(chosen.policy)) == ({"beta=2"}, {"UCBV arms=40"})
    with pytest.raises(ValueError, match=r"against: .*policy_beta"):
        ma.run_study(STUDY, tmp_path, policies=policies, against="beta")


def test_objects_with_names_of_their_own_join_up_and_words_are_categories(tmp_path):
    reservoirs = {"light": ma.PowerReservoir(0.5), "heavy": ma.PowerReservoir(3)}
    policies = {"policy": "ucb-air", "exploration": ["log", 2]}
    found = ma.run_study(STUDY, tmp_path, policies=policies, reservoirs=reservoirs)
    ax = found.plot(axes(), against="beta")
    assert [line.get_xdata().tolist() for line in ax.lines] == [[0.5, 3]] * 2
    ax = found["light"].plot(axes(), against="exploration")
    assert [text.get_text() for text in ax.get_xticklabels()] == ["log", "2"]


def test_a_study_and_the_commands_write_these_figures(tmp_path):
    ma.run_study(STUDY, tmp_path, figures="svg", against="beta", box=True, reservoirs={"beta": [1]})
    names = ["1-beta-1.regret-box.svg", "1-beta-1.regret.svg", "against-beta.regret.svg"]
    assert sorted(path.name for path in tmp_path.glob("*.svg")) == names
    figure = tmp_path / "a.svg"
    flags = ["--against", "arms", "--quantiles", "0.25,0.75", "--yscale", "linear"]
    assert main(["plot", str(tmp_path / "1-beta-1.npz"), str(figure), *flags]) == 0
    assert "25% to 75%" in figure.read_text()
    ma.run_study(STUDY, tmp_path)
    assert sorted(path.name for path in tmp_path.glob("earlier-1/*")) == names


def test_a_second_plot_keeps_linear_axes():
    result = ma.simulate(ma.UCBAIR(), ma.PowerReservoir(1), 100, rng=1)
    ax = result.plot(result.plot(xscale="linear"))
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")
    result.plot(result.plot(ax, xscale="log", yscale="linear"))
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")


def test_a_legend_tells_apart_long_formulas_that_differ_in_the_middle(tmp_path):
    text = "mean + sqrt(c * variance * log(t) / pulls) + {} * log(t) / pulls + 1 / (pulls * pulls)"
    policies = {"policy": "index", "formula": [text.format(1), text.format(3)], "c": 2}
    study = {"horizon": 100, "policies": policies, "reservoirs": {"beta": 1}, "figures": []}
    legend = ma.run_study(study, tmp_path).plot().get_legend()
    labels = [entry.get_text().replace("\n", " ") for entry in legend.get_texts()]
    assert labels == [text.format(1) + ", c=2", text.format(3) + ", c=2"]


def test_objects_in_a_list_are_named_by_what_tells_them_apart(tmp_path):
    study = {
        "horizon": 100,
        "policies": [ma.UCBAIR(), ma.UCBV(arms=2), ma.UCBV(arms=5)],
        "reservoirs": [ma.PowerReservoir(1), ma.PowerReservoir(1, rewards=ma.Gaussian(2))],
    }
    results = ma.run_study(study, tmp_path, figures=[])
    laws = [name.rpartition(", ")[2] for name in results]
    assert laws == ["Bernoulli rewards", "Gaussian rewards of sd 2"]
    assert list(results.to_frame().policy.unique()) == ["UCBAIR", "UCBV(arms=2)", "UCBV(arms=5)"]
