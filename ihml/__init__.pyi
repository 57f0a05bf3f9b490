from .errors import IhmlError as IhmlError
from .errors import NotApplicable as NotApplicable
from .explainer import Explainer as Explainer
from .inputs.model_files import load_model as load_model
from .inputs.tables import read_table as read_table
from .methods.break_down import break_down as break_down
from .methods.lime import lime as lime
from .methods.result import Result as Result
from .methods.shapley import shapley as shapley
from .report.build import build_report as build_report

__version__: str
