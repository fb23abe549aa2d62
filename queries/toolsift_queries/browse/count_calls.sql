-- One row: how many calls match.
select coalesce(sum(calls), 0) as calls
from matching_totals
