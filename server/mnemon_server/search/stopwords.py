"""Words that carry grammar and no topic, in lower case and with their accents."""


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.casefold().split())


ENGLISH = _listed("""
    a about after again all also am an and any are aren't as at be because been before being both
    but by can can't cannot could couldn't did didn't do does doesn't doing don't during each for
    from had hadn't has hasn't have haven't having he her here hers herself him himself his how i
    if in into is isn't it its itself just me might more most much must my myself no nor not of on
    once only onto or other our ours ourselves own s same shall she should shouldn't so some such t
    than that the their theirs them themselves then there these they this those through to too
    until upon us very was wasn't we were weren't what when where whether which while who whom
    whose why will with won't would wouldn't you your yours yourself
""")

# Chiefly question words: statements seldom hold them, so they would pass for rare and telling.
# A word that has a topic in any of these languages is left out: "war", "son", "para", "din".
FOREIGN = _listed("""
    wer wen wem wessen wie wieviel wieviele viele wann wo woher wohin wofür womit wodurch worauf
    woraus worin worum wovon wozu woran wonach worüber warum weshalb wieso welche welcher welches
    welchen welchem der das dem des ein eine einer eines einem einen und oder ist sind wird werden
    wurde wurden waren haben hatte hatten gibt für zu zum zur auf aus bei nach über sich
    qué cuál cuáles quién quiénes cuándo cuánto cuánta cuántos cuántas dónde adónde cómo que los las
    del una por fue fueron está están sus de la le les une est sont quel quelle quels quelles
    qui quand où combien pourquoi avec gli della che quale quali quanto quanti perché
    qual quais quem quando onde quantos não uma foi het een wat waar wanneer welke hoeveel
    ce când unde cât câți câţi câte câtă cărei cărui căror în și şi pe cu pentru sunt fost s-a s-au
    într-un într-o ne nedir neydi neyi neye neyin neyle neler nelerdir nelerdi neden niçin nerede
    nereye nereden neresi neresidir nerededir nasıl hangi hangisi hangisidir hangisiydi hangileri
    kaç kaçtır kaçtı kaçıncı kimdir kimdi kimin kime kimi kimler kadar kadardır ve bir bu için ile
    mı gì nào đâu nhiêu là của và các những được đã
""")
OTHER_SCRIPTS = _listed("""
    что кто кого кому кем ком чем чего чему чей чья чьё чьи где когда куда откуда почему зачем как
    какой какая какое какие каким каких какую каком какого какому какими каков какова каково каковы
    сколько скольких насколько ли и в во на с со по к из за от для о об у не это был была было были
    быть является являются а но или же бы при до он она оно они его её их также который которая
    которое которые которого которой которых котором которую которым
    τι ποιος ποια ποιο ποιοι ποιες ποιον ποιαν ποιου ποιας ποιους ποιων πότε πού πώς γιατί πόσο
    πόσα πόση πόσος πόσοι πόσες πόσους πόσων ο η το οι τα του της των τον την τη τις τους και σε στο
    στη στην στον στα στις στους από για με να θα ως ότι είναι ήταν έχει έχουν είχε είχαν ένα ένας
    έναν ενός μια μιας οποίο οποία οποίος οποίοι οποίες
    ما ماذا من متى أين كيف كم لماذا هل أي أية بماذا بم بأي لأي لمن ممن مما بكم ماهو ماهي هو هي هم في
    على إلى عن أن أو مع التي الذي الذين كان كانت يكون تكون تم يتم قد هذا هذه ذلك تلك به بها له لها
    فيه فيها عليه عليها إليه إليها منه منها عنه عنها و وفي ومن وما وهو وهي وقد وكان وكانت
    والتي والذي
    क्या कौन कौनसा कौनसी कौनसे किस किसे किसने किसको किससे किसमें किसके किसकी किसका किन किन्हें कब
    कहाँ कैसे कैसा कैसी क्यों कितना कितने कितनी सा सी का की के को में से ने पर और है हैं था थी थे थीं
    लिए द्वारा कि यह वह इस उस भी हो हुआ हुई हुए होता होती होते किया किए किये गया गई गए गयी गये
    जाता जाती जाते कर करने करता करती करते
""")
"""These are looked up without their accents, which writers often leave out or misplace."""
STOPWORDS = ENGLISH | FOREIGN | OTHER_SCRIPTS

FOREIGN_SIGNS = FOREIGN | _listed("""
    im vom von mit als auch nicht kann muss soll konnte macht machte gab sagte nennt bedeutet
    geschah passiert passierte durch gegen unter zwischen seine seiner ihre ihrer ich
    el en es se un su para como cual quien donde cuando tiene hizo puede du dans il
    cine este din lui unei unui sau acest avut poate erau
""")
"""Words that show that a question is not English. Among search words they may be topics."""
NOT_ONLY_ENGLISH = _listed("a also am an are as her i in me no on s so t was will")

UNSPACED_QUESTIONS = _listed("""
    为什么 為什麼 什么 什麼 怎么 怎麼 怎样 怎樣 如何 多少 多久 何时 何時 哪里 哪裡 哪些 哪个 哪個
    哪 谁 誰 是否 吗 嗎 ですか ますか どこ どの なぜ 何が 何を 何の
    อะไร ใคร ที่ไหน เมื่อไร เมื่อไหร่ เมื่อใด อย่างไร เท่าใด เท่าไร เท่าไหร่ ทำไม ไหน ใด กี่
    เหตุใด ยังไง หรือไม่
""")
"""Question words of scripts without spaces. They are cut out of a query only."""
