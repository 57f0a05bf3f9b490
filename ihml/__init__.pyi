from .errors import IhmlError as IhmlError
from .errors import NotApplicable as NotApplicable
from .explainer import Explainer as Explainer
from .inputs.model_files import load_model as load_model
from .inputs.tables import read_table as read_table
from .methods.result import Result as Result

__version__: str
