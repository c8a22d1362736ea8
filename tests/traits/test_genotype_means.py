import numpy as np
import pytest

from geoleaf.traits.design import DesignError, Planting, design_of
from geoleaf.traits.genotype_means import genotype_means


def trial(genotypes=30, reps=3, seed=0):
    """Each replicate is a band of whole rows, ten plots wide."""
    rng = np.random.default_rng(seed)
    sown = np.concatenate([rng.permutation(genotypes) for _ in range(reps)])
    rows, columns = np.divmod(np.arange(len(sown)), 10)
    return rng, sown, np.repeat(range(reps), genotypes), rows, columns


def test_a_balanced_trial_gives_the_analysis_of_variance():
    rng, sown, reps, *_ = trial()
    y = 10 + rng.normal(0, 2, 30)[sown] + reps + rng.normal(0, 1, 90)
    means = np.bincount(sown, y) / 3
    error = np.sum((y - means[sown] - (np.bincount(reps, y) / 30)[reps] + y.mean()) ** 2) / 58
    genetic = means.var(ddof=1) - error / 3
    found = genotype_means(y, design_of(Planting(sown, reps)))
    assert found.variances == pytest.approx({"genotype": genetic, "residual": error}, rel=1e-4)
    assert found.heritability == pytest.approx(genetic / (genetic + error / 3), rel=1e-4)
    table = found.table
    np.testing.assert_allclose(table["blue"], means)
    np.testing.assert_allclose(table["blue_se"], np.sqrt(error / 3))
    np.testing.assert_allclose(table["blup"], y.mean() + found.heritability * (means - y.mean()))
    table = genotype_means(y, design_of(Planting(sown, reps)), checks=[0, 1]).table
    np.testing.assert_allclose(table["diff_from_checks"], means - means[:2].mean(), atol=1e-9)
    np.testing.assert_allclose(table["diff_from_checks_se"][2:], np.sqrt(error / 3 * 1.5))


def test_checks_are_fixed_and_outside_the_genetic_variance():
    rng, sown, reps, *_ = trial()
    y = np.r_[-40, 40, rng.normal(0, 2, 28)][sown] + reps + rng.normal(0, 1, 90)
    means = np.bincount(sown, y) / 3
    error = np.sum((y - means[sown] - (np.bincount(reps, y) / 30)[reps] + y.mean()) ** 2) / 58
    genetic = means[2:].var(ddof=1) - error / 3
    found = genotype_means(y, design_of(Planting(sown, reps)), checks=[0, 1])
    assert found.variances == pytest.approx({"genotype": genetic, "residual": error}, rel=1e-4)
    assert found.heritability == pytest.approx(genetic / (genetic + error / 3), rel=1e-4)
    assert found.mean == pytest.approx(means[2:].mean())
    np.testing.assert_allclose(found.table["blup"][:2], means[:2])


def test_an_unbalanced_trial_agrees_with_dense_matrix_algebra():
    rng, sown, reps, rows, _ = trial()
    kept = rng.random(90) > 0.15
    y = (rng.normal(0, 2, 30)[sown] + rng.normal(0, 1.5, 9)[rows] + rng.normal(0, 1, 90))[kept]
    design = design_of(Planting(sown[kept], reps[kept], rows[kept]))
    found = genotype_means(y, design)
    x, z, blocks = np.eye(3)[reps[kept]], np.eye(len(design.names))[design.genotypes], design.random["block"]

    def projector_and_deviance(genetic, block, residual):
        inverse = np.linalg.inv(genetic * z @ z.T + block * blocks @ blocks.T + residual * np.eye(len(y)))
        p = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
        return p, np.linalg.slogdet(x.T @ inverse @ x)[1] - np.linalg.slogdet(inverse)[1] + y @ p @ y

    best = np.array([found.variances[term] for term in ("genotype", "block", "residual")])
    p, deviance = projector_and_deviance(*best)
    for step in np.vstack([np.eye(3), -np.eye(3)]):
        assert projector_and_deviance(*best * (1 + 0.01 * step))[1] > deviance
    np.testing.assert_allclose(found.table["blup"] - found.mean, best[0] * z.T @ p @ y, atol=1e-6)
    np.testing.assert_allclose(found.table["blup_se"] ** 2, best[0] - best[0] ** 2 * np.diag(z.T @ p @ z))


def test_a_hot_spot_is_put_down_to_the_field_and_not_to_its_genotypes():
    rng, sown, reps, rows, columns = trial(genotypes=80, reps=2)
    true, spot = rng.normal(0, 1, 80), 8 * np.exp(-((rows - 5) ** 2 + (columns - 3) ** 2) / 14)
    y = true[sown] + spot + rng.normal(0, 0.4, 160)
    plain = genotype_means(y, design_of(Planting(sown, reps)))
    spatial = genotype_means(y, design_of(Planting(sown, reps, None, rows, columns)))
    assert np.std(spatial.table["blue"] - true) < 0.4 * np.std(plain.table["blue"] - true)
    assert np.corrcoef(spatial.trend, spot)[0, 1] > 0.98
    assert spatial.table["blue"].mean() == pytest.approx(y.mean(), abs=0.05)


def test_unreplicated_lines_are_compared_through_repeated_checks():
    blocks, rng = np.repeat(range(6), 10), np.random.default_rng(0)
    sown = np.where(np.arange(60) % 10 < 3, np.arange(60) % 10, np.arange(60))
    true = rng.normal(0, 1, 60)
    found = genotype_means(
        true[sown] + 3 * blocks + rng.normal(0, 0.1, 60), design_of(Planting(sown, None, blocks))
    )
    assert np.std(found.table["blue"] - true[np.unique(sown)]) < 0.2


def test_heritability_reaches_both_its_ends():
    rng, sown, reps, rows, columns = trial()
    errors = rng.normal(0, 1, 90)
    no_genetics = errors - (np.bincount(sown, errors) / 3)[sown]
    assert genotype_means(no_genetics, design_of(Planting(sown, reps))).heritability < 1e-3
    no_error = genotype_means(sown * 1.0, design_of(Planting(sown, reps, None, rows, columns)))
    assert no_error.heritability > 0.999
    np.testing.assert_allclose(no_error.table["blue"], range(30), atol=1e-3)


def test_blocks_that_are_the_replicates_add_no_term():
    _, sown, reps, *_ = trial()
    assert design_of(Planting(sown, reps, reps)).random == {}


@pytest.mark.parametrize(
    ("layout", "reason"),
    [
        (Planting(np.arange(30)), "no genotype is replicated"),
        (Planting(np.arange(30) % 2), "values for 2 genotypes"),
        (Planting(np.r_[np.arange(30), 0, 1]), "2 degrees of freedom"),
        (Planting(np.arange(30) // 3, np.arange(30) // 15), "share no genotype"),
        (
            Planting(np.arange(30) % 10, None, None, *np.divmod(np.arange(30), 10)),
            "single column.*--no-spatial",
        ),
        (Planting(np.arange(40_000) // 2), "limits are 30,000"),
    ],
)
def test_a_design_that_cannot_support_the_model_is_refused(layout, reason):
    with pytest.raises(DesignError, match=reason):
        design_of(layout)
