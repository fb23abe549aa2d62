"""The one object that users hold."""

from toolsift.api.browse import BrowseApi
from toolsift.api.catalog import CatalogApi
from toolsift.api.collapse import CollapseApi
from toolsift.api.doctor import DoctorApi
from toolsift.api.evals import EvalsApi
from toolsift.api.findings import FindingsApi
from toolsift.api.forget import ForgetApi
from toolsift.api.jobs import JobsApi
from toolsift.api.loading import LoadingApi
from toolsift.api.pull import PullApi
from toolsift.api.spend import SpendApi
from toolsift.api.usage import UsageApi


class Store(
    PullApi,
    CatalogApi,
    ForgetApi,
    JobsApi,
    EvalsApi,
    BrowseApi,
    DoctorApi,
    CollapseApi,
    SpendApi,
    UsageApi,
    FindingsApi,
    LoadingApi,
):
    """A toolsift store. Each question takes the window and filters as keywords and returns a polars DataFrame."""
