"""Independent runs, data sets or samples."""

from mlcompare.designs.design import Design
from mlcompare.records import define_record


@define_record(kw_only=True, eq=False)
class IndependentDesign(Design):
    """The rows are independent and identically distributed."""


INDEPENDENT_SAMPLES = IndependentDesign(unit="samples")
