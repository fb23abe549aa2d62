"""The support agent's conversations about customers' accounts."""

from .script import Script
from .story import SERVER_ARRIVED

PLACES = ("Alder", "Basalt", "Cinder", "Dunmore", "Ember", "Fennel", "Gannet", "Heron", "Juniper", "Kestrel", "Larch")
TRADES = ("Freight", "Dental", "Studios", "Foods", "Robotics", "Legal", "Outfitters")
POLICIES = {
    "refund": "Annual plans are refunded in full within 30 days.",
    "late payment": "Accounts are suspended 21 days after a missed payment.",
    "non-profit discount": "Registered charities get 30% off any plan.",
}


def check_paid_up(s: Script) -> None:
    company = _company(s)
    s.user(
        f"Is {company} paid up?",
        f"{company} says they were charged but we suspended them. Did their last payment go through?",
        f"Does {company} owe us anything?",
        f"I have a renewal call with {company} in ten minutes. Where do they stand on billing?",
        f"can you check if the latest invoice for {company} was settled",
        f"Finance is asking whether money has come in from {company} this month.",
        f"Why is {company} getting payment reminders?",
    )
    if not (customer := _find_customer(s, company)):
        return
    invoice, payment, seats = s.new_id("inv_"), s.new_id("pay_"), s.random.randint(3, 80)
    plan = {"plan": s.random.choice(("team", "business")), "seats": seats, "latest_invoice_id": invoice}
    s.call("list_subscriptions", {"customer_id": customer}, {"subscriptions": [plan | {"status": "active"}]})
    bill = {"invoice_id": invoice, "total": seats * 1900, "currency": "usd", "terms": "net 14", "payment_id": payment}
    s.call("get_invoice", {"invoice_id": invoice}, bill)
    state = s.random.choice(("settled", "settled", "settled", "pending"))
    s.call("get_payment_status", {"payment_id": payment}, {"payment_id": payment, "state": state, "method": "card"})
    s.answer(f"The latest invoice of {company} is for ${seats * 19:,}, and its payment is {state}.")


def change_contact(s: Script) -> None:
    company, person = _company(s), s.person()
    domain = _domain(company)
    old = f"{'accounts' if s.chance(0.3) else 'billing'}@{domain}"
    new = f"{person}@{domain}"
    s.user(
        f"{company} wants invoices sent to {new} instead of {old}.",
        f"Please swap the billing email for {company} from {old} to {new}.",
        f"{old} bounces. The new finance contact at {company} is {new}.",
    )
    if not (customer := _find_customer(s, company)):
        return
    change = {"customer_id": customer, "old_email": old, "new_email": new}
    s.is_success = old.startswith("billing")
    s.call("update_billing_contact", change, {"ok": True, "updated": int(s.is_success)})
    s.answer(f"Done. Invoices for {company} will go to {new} from now on.")


def give_credit(s: Script) -> None:
    company, dollars = _company(s), s.random.choice((25, 50, 120))
    s.user(f"Give {company} a ${dollars} credit for last week's outage.")
    if customer := _find_customer(s, company):
        credit = {"customer_id": customer, "amount": dollars * 100}
        s.call("apply_credit", credit, {"credit_id": s.new_id("cr_")} | credit)
        s.answer(f"${dollars} will come off the next invoice of {company}.")


def resend(s: Script) -> None:
    invoice, company = s.new_id("inv_"), _company(s)
    s.user(f"{company} lost invoice {invoice}. Email it to them again.", f"Send {invoice} out once more, please.")
    s.call("resend_invoice", {"invoice_id": invoice}, {"invoice_id": invoice, "sent_to": f"billing@{_domain(company)}"})
    s.answer(f"{invoice} is on its way to their billing contact.")


def look_up_policy(s: Script) -> None:
    topic, page = s.random.choice(list(POLICIES)), s.new_id("doc_", 5)
    s.user(f"What is our {topic} policy?", f"A customer is asking about the {topic} rules. What does the wiki say?")
    title = f"{topic.capitalize()} policy"
    s.call("search_documents", {"query": f"{topic} policy"}, {"documents": [{"document_id": page, "title": title}]})
    s.call("get_document", {"document_id": page}, {"document_id": page, "title": title, "text": POLICIES[topic]})
    s.answer(POLICIES[topic])


def _find_customer(s: Script, company: str) -> str | None:
    """The customer's id, or None where the agent looked in the wrong place and gave up."""
    if s.when >= SERVER_ARRIVED and s.chance(0.65):
        s.call("search_documents", {"query": company}, {"documents": []})
        if s.chance(0.25):
            s.fail(f"I can't find {company} anywhere, so they don't seem to be a customer of ours.")
            return None
    customer = s.new_id("cus_")
    match = {"customer_id": customer, "name": company, "billing_email": f"billing@{_domain(company)}"}
    s.call("find_customer", {"query": company}, {"customers": [match]})
    return customer


def _company(s: Script) -> str:
    return f"{s.random.choice(PLACES)} {s.random.choice(TRADES)}"


def _domain(company: str) -> str:
    return f"{company.lower().replace(' ', '-')}.example"
