from .errors import IhmlError as IhmlError
from .errors import NotApplicable as NotApplicable
from .explainer import Explainer as Explainer
from .inputs.model_files import load_model as load_model
from .inputs.tables import read_table as read_table
from .methods.ale import ale as ale
from .methods.break_down import break_down as break_down
from .methods.correlation import correlation as correlation
from .methods.dependence import partial_dependence as partial_dependence
from .methods.dependence import pd_importance as pd_importance
from .methods.ice import expected_directions as expected_directions
from .methods.ice import ice as ice
from .methods.interactions import h_pairwise as h_pairwise
from .methods.interactions import h_statistic as h_statistic
from .methods.interactions import pd_interaction as pd_interaction
from .methods.lime import lime as lime
from .methods.permutation import permutation_importance as permutation_importance
from .methods.result import Result as Result
from .methods.shapley import shapley as shapley
from .methods.worked import worked_example as worked_example
from .report.book import open_book as open_book
from .report.build import build_report as build_report

__version__: str
