"""The English words that the rules turn on. None of them is a name."""

import itertools
import re
from collections.abc import Iterable


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def one_of(words: Iterable[str]) -> str:
    """A pattern for any of them, longest first. It branches letter by letter: `re` would try each word in turn."""
    branches = [
        re.escape(letter) + one_of(word[1:] for word in same) if letter else ""
        for letter, same in itertools.groupby(sorted(set(words), reverse=True), lambda word: word[:1])
    ]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


_CALENDAR = word_set("""
    january february march july september october november december monday tuesday wednesday thursday friday
    saturday sunday feb apr jul aug sep sept oct nov dec mon tue wed thu fri sat""")
# Never part of a name, though a sentence or a heading gives them a capital.
STOP_WORDS = _CALENDAR | word_set("""
    a about above according across additionally after afterwards again against all along already also although
    always am among an and another any are around as ask at attached attn be because been before behind being below
    besides between both but by call called can cc cheers come contact copyright could
    currently dear despite did do does
    during each earlier either email even eventually every finally following for former formerly from further
    furthermore fw fwd get had has have having he hello hence her here hers hey hi him his how however i if in
    including initially inside instead into invite invoice is it its just last later let like many me meanwhile meet
    more moreover most much must my nearby neither never nevertheless next no nor not note now of off often on once
    only onto or originally other our out over pay per perhaps please previously ps re recently regarding regards
    said says see send sent several shall she should signed since sincerely so some soon still subject subsequently
    such tell than thank thanks that the their them then there therefore these they this those though through
    throughout thus to today together tomorrow tonight too toward towards under unfortunately unlike until up upon
    us using very via visit was we welcome were what when whenever where whereas whether which while who whom whose
    why with within without would yes yesterday yet you your yours i'm i've i'll i'd we're we've we'll don't""")
# What a sentence may begin with, just before a name.
OPENING_VERBS = word_set("""
    add asked bring buy check choose confirm contacted copy give inform invited join joining notify phone put remind
    reply ring sell sign suing take telephone told try use write""")

# Enough to make the next word a surname.
TITLES = word_set("""
    mr mrs ms miss mx dr prof professor sir dame madam madame monsieur mme mlle herr frau señor señora signor
    signora rev reverend rabbi imam sheikh senator sen congressman congresswoman councillor capt col lt sgt adm gen
    gov councilman councilwoman assemblyman assemblywoman alderman""")
# Titles too, but ordinary words as well: General Terms, Major Release.
RANKS = word_set("""
    president vice-president chairman chairwoman chancellor minister secretary governor mayor ambassador judge
    justice doctor captain colonel lieutenant sergeant corporal admiral commander commodore general major brigadier
    marshal lord lady king queen prince princess emperor empress duke duchess count countess baron baroness pope
    bishop archbishop cardinal father sister brother pastor coach inspector detective officer director manager
    representative ceo cfo cto coo chief premier commissioner speaker whip tem""")
ABBREVIATIONS = word_set("mr mrs ms mx dr prof rev sen capt col lt sgt adm gen gov st mt ft mme mlle no nr vs approx")
PARTICLES = word_set("van von der den de del della di da dos du la le ten ter zu bin ibn al el")

# Before a given name, these make it a place's.
PLACE_PREFIXES = word_set("""
    st saint sainte san santa santo são fort ft port mount mt lake cape new north south east west upper lower los
    las hurricane storm hotel rue via avenue hms uss ss mv""")
# After a name, these make it that of something named after a person.
THINGS = word_set("""
    street st road rd avenue ave boulevard drive way square place quay pier wharf dock harbour harbor bridge tunnel
    highway river creek lake bay beach island islands isles valley mountain mountains hills heights falls springs
    forest gardens county city town township village district province region state states territory parish station
    airport terminal stadium arena building tower centre center house theatre theater cathedral chapel abbey castle
    palace memorial award awards prize medal trophy cup championship festival show series act treaty war day line
    route project program programme server version edition plugin license licence system service services report
    review agreement contract team band trio quartet cemetery canal dam mine estate plaza market hotel inn park
    hub gulf basin zone field mall barge yard slip pontoon marina terrace crescent court point""")

# An organisation's name ends in one of these, or goes on with "of" or "for".
INSTITUTIONS = word_set("""
    university college institute institution academy school polytechnic hospital clinic laboratory laboratories
    observatory museum bank association society federation confederation union league foundation trust charity
    organisation organization agency authority administration bureau commission committee council parliament
    congress senate assembly ministry department court tribunal party alliance coalition army navy corps regiment
    battalion brigade squadron police company corporation holdings industries enterprises partners associates
    airlines airways railway railways railroad club orchestra consortium cooperative chamber guild brewery shipyard
    boatyard pharmaceuticals motors commonwealth secretariat inspectorate directorate conservatory seminary
    constabulary philharmonic fusiliers yeomanry caucus bancorp
    universität université universidad universidade universitat banco banque instituto institut""")
# A firm's name may be cut down to the word before one of these.
TRADES = word_set("""
    company corporation holdings industries enterprises airlines airways pharmaceuticals motors group records
    studios pictures entertainment systems technologies solutions communications electronics ventures logistics
    consulting publishing labs productions foods petroleum telecom software aerospace international financial
    securities investments resources chemicals automotive networks electric wireless telecommunications publishers
    publications comics motorsport racing sons bros""")
# Also the last word of many a heading, so the name needs a word that is not an ordinary one.
WEAK_INSTITUTIONS = TRADES - INSTITUTIONS | word_set("""
    board office fund press media network energy capital insurance shipping engineering works force forces division
    fleet guard church library exchange broadcasting brothers fc f.c. front movement command conference opera ballet
    gallery channel band quartet ensemble choir aircraft trains properties schools diocese legislature cabinet films
    recordings mills steel mining transit stores times journal herald tribune gazette government wing scouts
    brotherhood magazine news radio television cavalry infantry artillery rifles guards symphony
    chronicle fm brewing semiconductor interactive studio""")
# These make a name of words that are otherwise ordinary.
OFFICIAL_WORDS = word_set("""
    national international federal royal imperial state united central general liberal labour labor democratic
    conservative republican socialist communist progressive green people air""")
EVERYDAY_INITIALS = word_set("""
    usa ussr uae prc gdr ceo cfo cto coo api url pdf faq vat gdp dvd cpu dna sql xml html http json jvm jdk ssl tls
    dns vpn sdk ide gui crm erp nda rfp rfq sla kpi ipo agm eta iban gps sms usb atm pin phd mba mvp
    mou loi sow msa fyi asap eod ytd roi llc llp inc ltd tbd etc""")
# What a text may say that a name is.
ORGANISATION_NOUNS = word_set("""
    company firm corporation manufacturer retailer supplier conglomerate subsidiary startup charity organisation
    organization agency bank airline publisher insurer brewery band club party association label broadcaster chain
    group team provider union business school university college institute foundation society newspaper magazine
    consultancy cooperative distributor wholesaler shipyard studio duo trio league maker museum hospital regiment
    squadron institution authority council committee enterprise carrier franchise ensemble orchestra choir quartet
    fraternity nonprofit coalition federation imprint""")

# The list of ordinary words is short, and lacks these.
BUSINESS_WORDS = word_set("""
    wholesale retail domestic corporate commercial global legal server analyst steering advisory executive technical
    strategic regional annual weekly daily monthly internal external online storage pipeline fuel coal utility
    utilities regulatory supply customer budget payroll audit tax pension benefit welfare oversight update summary
    draft agenda schedule outlook overview onshore offshore natural gas oil electricity
    supplier commerce finance trade investor investors consumer""")
JOB_WORDS = word_set("""
    manager director engineer officer president head lead chief ceo cfo cto coo cio vp founder co-founder owner
    partner analyst consultant accountant administrator assistant associate architect developer designer specialist
    coordinator supervisor secretary counsel attorney solicitor lawyer advisor adviser executive representative
    buyer controller treasurer professor lecturer researcher scientist technician editor chair chairman chairwoman
    clerk agent broker trader surveyor superintendent captain master planner auditor programmer intern paralegal
    nurse geschäftsführer geschäftsführerin leiter leiterin directeur directrice""")
BEFORE_A_PERSON = TITLES | RANKS | JOB_WORDS

EVENT_WORDS = word_set("""
    signed countersigned acquired bought purchased sold paid refunded invoiced ordered delivered shipped dispatched
    received returned recalled installed repaired replaced inspected audited approved rejected agreed awarded
    renewed terminated cancelled canceled merged founded established incorporated dissolved opened closed launched
    released announced appointed hired promoted resigned retired elected met visited filed issued transferred leased
    completed settled arrived departed registered submitted""")
