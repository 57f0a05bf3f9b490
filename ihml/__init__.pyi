from .errors import IhmlError as IhmlError
from .errors import NotApplicable as NotApplicable
from .explainer import Explainer as Explainer
from .methods.result import Result as Result

__version__: str
