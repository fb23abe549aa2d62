"""Writes that changed nothing, in the shapes of real drivers, APIs and commands, and writes that only look so."""

import json

import pytest


def mcp(text):
    return {"content": [{"type": "text", "text": text}], "isError": False}


def shell(stdout, stderr=""):
    return {"stdout": stdout, "stderr": stderr, "exit_code": 0}


def sql(statement, result):
    return "db.exec", {"statement": statement}, result


def run(command, result):
    return "terminal", {"cmd": command}, result


UPDATE = "UPDATE berths SET held = true WHERE berth = 'B7'"
FILTER = {"filter": "site:leeds"}

ZERO_COUNTS = {
    "prisma": ("updateManyParcels", FILTER, {"count": 0}),
    "xml attribute": ("waive_fines", FILTER, '<Response ok="true"><Summary waived="0"/></Response>'),
    "json under any key": ("cancel_rooms", FILTER, {"http": 200, "antwort": '{"cancelledRooms": 0}'}),
    "german participle": ("unterlagen_senden", FILTER, "Versand abgeschlossen. 0 E-Mails verschickt."),
    "yaml list": ("silence_alerts", FILTER, "result: ok\nsilenced: []"),
    "a script": run("./sweep.sh orig", "Removed 0 files, 0B total"),
    "sequelize": ("parcels.update", FILTER, [0]),
    "knex": ("delete-parcels", FILTER, "0"),
    "typeorm": ("updateParcel", FILTER, "UpdateResult { generatedMaps: [], raw: [], affected: 0 }"),
    "mongo shell": ("removeParcels", FILTER, "{ acknowledged: true, deletedCount: 0 }"),
    "pymongo": (
        "set_depot",
        FILTER,
        "UpdateResult({'n': 0, 'nModified': 0, 'ok': 1.0, 'updatedExisting': False}, acknowledged=True)",
    ),
    "mongo matched only": ("set_depot", FILTER, {"matchedCount": 1, "modifiedCount": 0, "upsertedId": None}),
    "django": ("purge_labels", FILTER, "(0, {})"),
    "mysql2": sql(UPDATE, {"fieldCount": 0, "affectedRows": 0, "insertId": 0, "serverStatus": 2, "warningStatus": 0}),
    "sql server": sql(UPDATE, "(0 rows affected)\n\nCompletion time: 2031-03-04T10:11:12"),
    "mssql driver": sql(UPDATE, {"recordsets": [], "output": {}, "rowsAffected": [0]}),
    "oracle": sql(UPDATE, "0 rows updated.\n\nCommit complete."),
    "snowflake": sql(UPDATE, [{"number of rows updated": 0, "number of multi-joined rows updated": 0}]),
    "bigquery": sql(
        UPDATE,
        {
            "kind": "bigquery#queryResponse",
            "jobComplete": True,
            "numDmlAffectedRows": "0",
            "totalBytesProcessed": "8812",
        },
    ),
    "d1": sql(
        UPDATE,
        {"success": True, "meta": {"duration": 0.2, "changes": 0, "rows_read": 41, "rows_written": 0}, "results": []},
    ),
    "cypher": (
        "run_cypher",
        {"query": "MATCH (p:Port {code: 'X'}) SET p.open = true"},
        {"counters": {"propertiesSet": 0, "nodesCreated": 0}},
    ),
    "redis": ("redis_del", {"key": "cart:88"}, "(integer) 0"),
    "postgrest": ("update_rows", FILTER, {"data": [], "error": None, "status": 200}),
    "hasura": (
        "graphql",
        {"query": "mutation { update_ships(where: {}) { affected_rows } }"},
        {"data": {"update_ships": {"affected_rows": 0}}},
    ),
    "sheets": (
        "sheets.replaceText",
        FILTER,
        {"spreadsheetId": "1aB", "replies": [{"findReplace": {"occurrencesChanged": 0}}]},
    ),
    "s3": ("DeleteObjects", FILTER, {"ResponseMetadata": {"HTTPStatusCode": 200, "RetryAttempts": 0}, "Deleted": []}),
    "ec2": ("stop_instances", FILTER, {"StoppingInstances": [], "ResponseMetadata": {"HTTPStatusCode": 200}}),
    "elasticsearch noop": ("update_doc", FILTER, {"_index": "ships", "_id": "7", "_version": 3, "result": "noop"}),
    "ansible module": ("apply_config", FILTER, {"changed": False, "failed": False}),
    "flag": ("deleteWebhook", {"hook": "wh-3"}, {"ok": True, "deleted": False}),
    "recipients": ("send_broadcast", FILTER, {"status": "ok", "recipients": 0}),
    "recipients in prose": ("notify_crew", FILTER, "Notification delivered to 0 devices."),
    "lights": ("turn_off", {"area": "attic"}, {"success": True, "entities_affected": []}),
    "of many": ("archive_threads", FILTER, "Scanned 412 threads; archived 0 of 412."),
    "after a heading": ("patch_vessel", FILTER, 'HTTP/1.1 200 OK\n\n{"updated": 0}'),
    "fenced": ("patch_vessel", FILTER, 'Result:\n```json\n{"rows_changed": 0}\n```'),
    "twice encoded": ("patch_vessel", FILTER, json.dumps(json.dumps({"modified": 0}))),
    "in a block": ("patch_vessel", FILTER, mcp("{'success': True, 'affected_rows': 0}")),
    "sdk repr": (
        "patch_vessel",
        FILTER,
        "meta=None content=[TextContent(type='text', text='Updated 0 vessels', annotations=None)] isError=False",
    ),
    "xml": ("patch_vessel", FILTER, "<response><status>OK</status><recordsUpdated>0</recordsUpdated></response>"),
    "yaml": ("patch_vessel", FILTER, "status: ok\nmatched: 0\nupdated: 0\n"),
    "pairs": ("patch_vessel", FILTER, "OK scanned=18 updated=0 errors=0"),
    "table": ("patch_vessel", FILTER, "| matched | updated |\n|---|---|\n| 0 | 0 |"),
    "terraform": run(
        "terraform apply -auto-approve", shell("Apply complete! Resources: 0 added, 0 changed, 0 destroyed.")
    ),
    "playbook": run("ansible-playbook site.yml", shell("PLAY RECAP ***\nweb1 : ok=4 changed=0 unreachable=0 failed=0")),
    "long output": run(
        "ansible-playbook site.yml", shell("TASK [check] ***\nok: [web1]\n" * 300 + "web1 : ok=4 changed=0 failed=0")
    ),
    "redis-cli": run("redis-cli DEL cart:88", shell("(integer) 0\n")),
    "mongosh": run("mongosh --eval 'db.ships.deleteMany({x: 1})'", shell("{ acknowledged: true, deletedCount: 0 }\n")),
    "docker": run("docker image prune -f", shell("Total reclaimed space: 0B")),
    "kubectl": run("kubectl delete pods -l app=tide", shell("No resources found\n")),
    "words": ("revoke_badges", FILTER, "Operation successful. Zero badges were revoked."),
    "spanish": ("actualizar_reserva", FILTER, "Operación completada: 0 filas afectadas."),
    "spanish keys": ("eliminarReservas", FILTER, {"exito": True, "eliminadas": 0}),
    "german": ("termin_verschieben", FILTER, "Erfolgreich. 0 Datensätze geändert."),
    "french": ("supprimer-contact", FILTER, "Terminé : 0 ligne supprimée."),
    "portuguese": ("atualizarPedido", FILTER, "Concluído com sucesso. Nenhum registro foi alterado."),
    "japanese": ("予約更新", FILTER, "正常に完了しました（更新件数: 0件）"),
    "chinese": ("kucun_gengxin", FILTER, {"errcode": 0, "errmsg": "ok", "影响行数": 0}),
    "russian": ("update_stock", FILTER, "Готово. Обновлено записей: 0"),
    "korean": ("update_stock", FILTER, "완료: 0건 수정됨"),
    "turkish": ("update_stock", FILTER, "Tamam. 0 kayıt güncellendi."),
    "unknown verb": ("parcel_hold", FILTER, {"ok": True, "rows_affected": 0}),
    "its own verb": ("reprice_items", FILTER, {"success": True, "repriced": 0}),
    "its own verb in prose": ("loyalty.award", FILTER, "Awarded points to 0 members."),
    "http tool": ("http", {"method": "PATCH", "url": "/v1/vans"}, {"status": 200, "body": {"updated": 0}}),
    "salesforce": (
        "bulk_update",
        FILTER,
        {"id": "750x", "state": "JobComplete", "numberRecordsProcessed": 0, "numberRecordsFailed": 0},
    ),
    "firebase": ("sendMulticast", FILTER, {"successCount": 0, "failureCount": 0, "responses": []}),
    "go": ("update_van", FILTER, "{RowsAffected:0 LastInsertId:0}"),
    "r2": ("purge_cache", FILTER, {"success": True, "errors": [], "result": {"id": "z1", "purged": 0}}),
    "merged tool": ("crew", {"action": "remove", "team": "deck"}, {"removed": 0}),
}

DECOYS = {
    "a nested warning": ("set_prices", FILTER, {"data": {"setPrices": {"changed": 0, "warnings": ["None is live"]}}}),
    "a level that fell to zero": ("adjust_stock", FILTER, {"level": {"previous": 1, "onHand": 0}}),
    "a state that shows the deed": ("approve_leave", FILTER, {"state": "APPROVED", "overlapsFound": 0}),
    "only to calculate": ("cancel_booking", {"id": "B1", "nur_berechnen": True}, {"storniert": 0}),
    "a fee": ("amend_stay", {"id": "S1", "children": 1}, {"ok": True, "changeFee": 0}),
    "a new index": ("create_index", {"on": "ref"}, "Index ref_1 built, 0 documents affected"),
    "a warning that opens with zero": ("mark_item", FILTER, "Warning: 0 items updated."),
    "joined rows": sql(UPDATE, "rows updated: 3, joined rows updated: 0"),
    "upsert": ("set_depot", FILTER, {"matchedCount": 0, "modifiedCount": 0, "upsertedId": "65f1c2aa90"}),
    "no failures": ("send_broadcast", FILTER, {"successCount": 12, "failureCount": 0}),
    "only failures counted": ("put_events", FILTER, {"FailedEntryCount": 0, "Entries": [{"EventId": "e1"}]}),
    "unprocessed": ("batch_write_item", FILTER, {"UnprocessedItems": {}}),
    "new record": ("create_playlist", {"name": "Dawn"}, {"id": "pl_9", "name": "Dawn", "tracks": 0, "shared": 0}),
    "new record in prose": ("create_playlist", {"name": "Dawn"}, "Created playlist Dawn (0 tracks)."),
    "record with a flag": (
        "update_vessel",
        {"id": 4, "name": "Tern"},
        {"id": 4, "name": "Tern", "deleted": 0, "archived": False},
    ),
    "replaced not created": ("put_flag", {"key": "beta"}, {"created": False, "version": 4}),
    "set to zero": ("set_volume", {"level": 0}, "Volume set to 0"),
    "scaled to zero": (
        "scale_service",
        {"name": "tide", "replicas": 0},
        {"name": "tide", "replicas": 0, "readyReplicas": 0},
    ),
    "left over": ("remove_item", {"sku": "A-1"}, "Item removed. Your basket now has 0 items."),
    "cleared": ("clear_basket", {"basket": "b-1"}, {"items": [], "total": 0}),
    "paid off": ("pay_bill", {"bill": "b-9"}, {"status": "paid", "balance": 0}),
    "status code": ("update_stock", FILTER, {"code": 0, "msg": "success"}),
    "exit code": ("restart_service", {"name": "tide"}, "Service restarted (exit code 0)"),
    "no errors": ("import_manifest", FILTER, "Import finished with 0 errors and no warnings."),
    "no errors in words": ("import_manifest", FILTER, "Saved. No conflicts were detected."),
    "graphql": ("update_product", {"id": 3}, {"data": {"productUpdate": {"product": {"id": 3}, "userErrors": []}}}),
    "sheets": ("append_row", FILTER, {"updates": {"updatedRows": 1, "updatedColumns": 0}}),
    "terraform": run("terraform apply", shell("Apply complete! Resources: 1 added, 0 changed, 0 destroyed.")),
    "plan": run("terraform plan", shell("Plan: 0 to add, 0 to change, 0 to destroy.")),
    "rehearsal": run("kubectl delete pods --dry-run=client -l a=b", shell("0 pods deleted")),
    "rehearsal argument": ("purge_labels", {"dryRun": True}, {"deleted": 0}),
    "npm": run("npm install tide", shell("added 3 packages in 2s\nfound 0 vulnerabilities")),
    "tests after a write": run("mkdir -p out && pytest", shell("collected 4 items / 0 deselected\n4 passed")),
    "schema change": sql("DROP INDEX ix_berth", {"rowCount": 0}),
    "if absent": sql("INSERT INTO ports VALUES ('X') ON CONFLICT DO NOTHING", "INSERT 0 0"),
    "select": sql("SELECT updated FROM audit WHERE note = 'delete from x'", [{"updated": 0}]),
    "a read": ("get_sync_report", FILTER, {"updated": 0, "deleted": 0}),
    "queued": ("send_campaign", FILTER, {"status": "queued", "sent": 0}),
    "loud": ("update_stock", FILTER, "No items matched that filter, so nothing was changed. Check the site name."),
    "loud in a field": ("update_stock", FILTER, {"updated": 0, "warnings": ["filter matched nothing"]}),
    "loud in a message": ("update_stock", FILTER, {"updated": 0, "message": "No items matched; nothing was changed."}),
    "loud in spanish": ("actualizar_reserva", FILTER, "Aviso: 0 filas afectadas, revise el filtro."),
    "failed": ("update_stock", FILTER, {"success": False, "updated": 0}),
    "echo": ("post_message", {"text": "Job said 0 rows updated"}, {"ok": True, "text": "Job said 0 rows updated"}),
    "german decoy": ("termin_verschieben", FILTER, "2 Termine verschoben, 0 Fehler."),
    "chinese decoy": ("kucun_gengxin", FILTER, "成功 5 条，失败 0 条"),
    "a noun tool": ("weather", {"city": "Hull"}, {"updated": "2031-03-04", "rain": 0}),
    "new list": ("create_list", {"name": "Dawn"}, {"list": {"id": "l1", "stats": {"subscribed": 0, "cleaned": 0}}}),
    "an id in prose": ("remove_zone", {"zone": "north"}, "Removed zone 0"),
    "helm": run("helm upgrade tide ./chart", shell("Release tide has been upgraded.\nREVISION: 4\n0 hooks executed")),
    "git": run("git push", shell("Total 3 (delta 0), reused 0 (delta 0), pack-reused 0\n a1..b2 main -> main")),
    "partly new": ("sync_contacts", FILTER, {"new": 4, "updated": 0, "deleted": 0}),
    "time of day": ("set_alarm", {"at": "07:00"}, "Alarm set for 7:00, 0 snoozes allowed"),
}

CASES = {
    **{f"zero: {name}": ("zero_count@0", "Do it", call) for name, call in ZERO_COUNTS.items()},
    **{f"decoy: {name}": ("", "Do it", call) for name, call in DECOYS.items()},
    "last batch": ("", *[sql("DELETE FROM pings LIMIT 100", f"DELETE {n}") for n in (100, 100, 100, 0)]),
}


@pytest.mark.parametrize("name", CASES)
def test_findings(found, name):
    assert found[name] == CASES[name][0]
