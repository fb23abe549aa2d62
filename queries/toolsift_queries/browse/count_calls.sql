-- One row: how many calls match.
select count(*) as calls
from matching_calls
