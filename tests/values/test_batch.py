import asktell_dmo as dmo


def test_the_origin_mask_includes_reevaluations():
    state, sample = dmo.start(dmo.Space(0, [1]), "nsga2", seed=1).ask(1)
    batch = dmo.Batch.join([sample, state.suggest(sample.x).ask()[1]])
    assert batch.reasons.tolist() == ["sample", "reevaluation"]
    assert batch.has_origin("probe", "suggestion").tolist() == [False, True]
