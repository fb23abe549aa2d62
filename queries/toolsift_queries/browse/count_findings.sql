-- One row: how many findings the matching calls have.
select count(*) as findings
from findings
semi join matching_calls using (conversation_id, call_index)
