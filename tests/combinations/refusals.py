"""Every combination that is refused, as docs/combinations.md lists them."""

from tests.combinations.trial import ARRAYS

STREAMS = ("belief", "stream", "decoder", "OnlineFit")
GOING_ON = (*STREAMS, "forecast")
IN_BLOCKS = ("log_likelihood", "filter", "smooth", "viterbi", "log_joint", "select", "summary")
IN_BLOCKS += ("fit", "fit by em", "fit directly", "fit from scratch")
COMPUTED = ("likelihoods", "log-likelihoods", "classifier")
GAPPED = ("autoregression", "autoregression-columns", "mean-adjusted", "dict-linear")
NORMAL = ("gaussian", "full", "tied", "diagonal", "spherical")
OFFLINE = ("negative-binomial", "student", "log-normal", "weibull", "user", "regression", "dict")


def refusals(case):
    return {name: words for name, (applies, words) in rules(case).items() if applies}


def rules(case):
    """Whether each applies, and what its message must say: the feature and a remedy."""
    verb, family, chain, start, container = case[:5]
    stays, timed = chain.endswith("stays"), chain.startswith("rates")
    driven, adjusted = chain in ("logit", "rates with covariates"), family == "mean-adjusted"
    gap = family in GAPPED and (case.missing or container == "step") and verb != "sample"
    container = None if verb == "sample" else container
    variational, online = verb == "fit by variational", verb == "OnlineFit"
    lazy = container == "blocks" and (verb in IN_BLOCKS or verb.startswith("fit"))
    by_row = verb in (*GOING_ON, "residuals")
    conjugate = family.startswith((*NORMAL, "categorical", "words", "poisson"))
    symbols = family.startswith(("categorical", "words"))
    return {
        "stationary": (
            start == "stationary" and chain != "matrix",
            "stationary.* Give `initial`",
        ),
        "names": (
            container in ARRAYS and (driven or (start == "logit" and verb not in STREAMS)),
            "covariates 'dose', but .* no names. Give a frame",
        ),
        "step": (
            container == "step" and (driven or timed or chain == "per row"),
            "`step`.* Add a row|no `step`|a matrix for each .* Give a matrix",
        ),
        "per row": (
            chain == "per row" and (verb in GOING_ON or lazy),
            "(PerRow|for each) .*[Uu]se sj.Logit",
        ),
        "blocks": (
            lazy and (gap or verb not in IN_BLOCKS),
            "data in memory.*\\. .*(fewer rows|longest_gap=0)",
        ),
        "computed": (
            family in COMPUTED and verb in ("sample", "residuals", "OnlineFit"),
            "(Likelihoods|Classifier) .*\\. (Use a family|Refit)",
        ),
        "gap": (
            gap and (stays or verb in ("explain", "stream", "decoder")),
            "gap.* longest_gap=0",
        ),
        "mean-adjusted": (
            adjusted
            and (
                (stays and verb != "sample")
                or verb == "explain"
                or (
                    by_row
                    and (chain not in ("matrix", "sparse") or start == "logit" or case.labels)
                )
            ),
            "MeanAdjustedAR.* AutoRegressive",
        ),
        "variational": (
            variational
            and (
                (chain, start) != ("matrix", "given")
                or not conjugate
                or (case.fixed in ("one state", "all but one") and not symbols)
                or (case.missing and family in ("full", "tied"))
            ),
            'method="variational" cannot fit .*\\. (Leave|Use)',
        ),
        "online": (
            online
            and (chain != "matrix" or any(name in family for name in (*OFFLINE, "adjusted"))),
            "(?i)online.* Refit on recent rows",
        ),
    }
