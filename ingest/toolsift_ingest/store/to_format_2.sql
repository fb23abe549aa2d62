-- Brings the durable tables of a format 1 store to format 2.
alter table observations rename column strand to trace_key;
alter table links rename column strand to trace_key;
alter table bundles rename column strand to trace_key;
alter table definitions add column extras varchar;

create table crowded_links (
    link bigint not null
);

delete from meta
where name = 'analysis';

-- Readers now take more from the same files, so the next load reads each again.
update sources set options_hash = 0
where options_hash is not null;
