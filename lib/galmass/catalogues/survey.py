"""The synthetic survey as it comes with the book. The chapter synthetic-survey draws it."""

import pandas as pd

from galmass.catalogues.sources import Catalogue
from galmass.paths import root

FILE = "data/synthetic/survey.csv.gz"


def read() -> pd.DataFrame:
    """The parent sample, from which `galmass.analysis.selection.select` takes the final one."""
    return pd.read_csv(root() / FILE)


SURVEY = Catalogue(
    name="survey",
    title="Synthetic survey",
    read=read,
    files=(FILE,),
    kind="synthetic",
    credit="Synthetic survey, calibrated to the tables of Dogruel et al. 2023",
    how_to_get="It comes with galmass.",
)
