"""hmmlearn's private methods, which its users override and which nothing here would call."""

import sojourn as sj

_HOOKS = """
    _accumulate_sufficient_statistics _accumulate_sufficient_statistics_log
    _accumulate_sufficient_statistics_scaling _check _check_and_set_n_features _check_sum_1
    _compute_likelihood _compute_log_likelihood _compute_log_weighted_gaussian_densities
    _compute_lower_bound _compute_posteriors_log _compute_posteriors_scaling _decode_map
    _decode_viterbi _do_estep _do_mstep _estep_begin _fit_log _fit_scaling _fix_priors_shape
    _generate_sample_from_state _get_n_fit_scalars_per_param _init _init_covar_priors
    _initialize_sufficient_statistics _needs_init _needs_sufficient_statistics_for_covars
    _needs_sufficient_statistics_for_mean _score _score_log _score_scaling
"""


def refuse_hooks(subclass: type) -> None:
    if found := [hook for hook in _HOOKS.split() if hasattr(subclass, hook)]:
        raise sj.SojournError(
            f"{subclass.__name__} defines {', '.join(found)}, which hmmlearn calls and sojourn "
            "does not. For a new density, subclass sj.Family. For constraints, give sj.fixed or "
            "sj.tied to sj.HMM. For starting values, set the attributes and `init_params`."
        )
