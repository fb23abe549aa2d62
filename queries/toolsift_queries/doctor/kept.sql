-- One row: how many distinct texts were seen, and how many of them were stored.
select
    'toolsift' as source,
    'stored_content' as fact,
    count(text) as recorded,
    count(*) as total,
    'texts' as unit
from texts
having count(text) < count(*)
