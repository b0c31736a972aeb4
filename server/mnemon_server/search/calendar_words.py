"""The words of the calendar in many languages, folded as `text.fold` does it."""

from mnemon_server.search.text import fold


def _numbered(lines: str, first: int) -> dict[str, int]:
    rows = enumerate(fold(lines).strip().splitlines(), first)
    return {word: number for number, line in rows for word in line.split()}


MONTHS = _numbered(
    """
january jan januar enero janvier gennaio janeiro januari ianuarie ocak январь января январе ιανουαρίου يناير जनवरी
february feb februar febrero février febbraio fevereiro februari februarie şubat февраль февраля феврале φεβρουαρίου فبراير फरवरी
march mar märz marzo mars março maart martie mart март марта марте μαρτίου مارس मार्च
april apr abril avril aprile aprilie nisan апрель апреля апреле απριλίου أبريل अप्रैल
may mai mayo maggio maio mei mayıs май мая мае μαΐου مايو मई
june jun juni junio juin giugno junho iunie haziran июнь июня июне ιουνίου يونيو जून
july jul juli julio juillet luglio julho iulie temmuz июль июля июле ιουλίου يوليو जुलाई
august aug agosto août augustus ağustos август августа августе αυγούστου أغسطس अगस्त
september sep sept septiembre septembre settembre setembro septembrie eylül сентябрь сентября сентябре σεπτεμβρίου سبتمبر सितंबर
october oct oktober octubre octobre ottobre outubro octombrie ekim октябрь октября октябре οκτωβρίου أكتوبر अक्टूबर
november nov noviembre novembre novembro noiembrie kasım ноябрь ноября ноябре νοεμβρίου نوفمبر नवंबर
december dec dezember diciembre décembre dicembre dezembro decembrie aralık декабрь декабря декабре δεκεμβρίου ديسمبر दिसंबर
""",  # noqa: E501
    first=1,
)
SEASONS = {"winter": 0, "spring": 3, "summer": 6, "autumn": 9, "fall": 9}
"""The month in which each begins, in the north. Month 0 is the December before."""
WEEKDAYS = _numbered(
    "monday mon\ntuesday tue tues\nwednesday wed\nthursday thu thurs\nfriday fri\n"
    "saturday sat weekend\nsunday",
    first=0,
)
COUNTS = _numbered(
    "one a an\ntwo couple\nthree few\nfour several\nfive\nsix\nseven\neight\nnine\nten", first=1
)
RECENT = fold(
    """last past previous letzte letzten vergangenen últimos últimas ultimi ultime derniers
dernières laatste afgelopen последние"""
).split()
UNSPACED_RECENT = ["最近", "过去", "過去", "近", "최근", "지난"]
UNITS = {
    word: line.split()[0]
    for line in fold(
        """
hour hours stunden horas heures ore uur часа часов 小时 時間 시간
day days tage tagen días dias jours giorni dagen дня дней 天 日 일
week weeks wochen semanas semaines settimane weken недели недель 周 週間 주
month months monate monaten meses mois mesi maanden месяца месяцев 个月 ヶ月 개월
year years jahre jahren años anos ans anni jaar года лет 年 년
"""
    ).splitlines()
    for word in line.split()
}
"""The unit that each word names, for phrases such as "the last 7 days"."""


def _steps(unit: str, step: int, phrases: str) -> dict[str, tuple[str, int]]:
    return {fold(phrase.strip()): (unit, step) for phrase in phrases.split(",")}


STEPS = (
    _steps("day", -2, "day before yesterday, vorgestern, anteayer, позавчера, 前天, 一昨日")
    | _steps("day", -1, "yesterday, last night, gestern, ayer, ieri, ontem, вчера, χθες, أمس")
    | _steps("day", -1, "hôm qua, 昨天, 昨日, 어제, เมื่อวาน")
    | _steps("day", 0, "today, tonight, this morning, this afternoon, this evening")
    | _steps("day", 0, "heute, hoy, aujourd'hui, oggi, hoje, bugün")
    | _steps("day", 0, "сегодня, σήμερα, hôm nay, 今天, 今日, 오늘, วันนี้")
    | _steps("day", 1, "tomorrow, demain, domani, amanhã, yarın, завтра, 明天, 明日, 내일")
    | _steps("week", -1, "letzte woche, letzten woche, semana pasada, semaine dernière")
    | _steps("week", -1, "semana passada, settimana scorsa, geçen hafta, прошлой неделе")
    | _steps("week", -1, "tuần trước, 上周, 先週, 지난주")
    | _steps("month", -1, "letzten monat, mes pasado, mois dernier, mês passado, mese scorso")
    | _steps("month", -1, "geçen ay, прошлом месяце, tháng trước, 上个月, 先月, 지난달")
    | _steps("year", -1, "letztes jahr, año pasado, année dernière, ano passado, anno scorso")
    | _steps("year", -1, "geçen yıl, прошлом году, năm ngoái, 去年, 작년")
)
"""Fixed phrases, as a unit of time and how many of them from now."""
