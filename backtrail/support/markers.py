"""The phrases and tokens with which models mark their thinking and their answers.

No pattern may take more than linear time: `benchmarks/parsers.py` checks that.
"""

import re

_FLAGS = re.IGNORECASE | re.MULTILINE

THINKING_BEGINS = re.compile(
    r"<(?:seed:)?(?:think|thinking|reasoning)>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|START_THINKING\|>|<\|channel>thought"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>"
    # gpt-oss, once its special tokens have been stripped.
    r"|(?-i:\A\s{0,9}(?:assistant)?analysis(?=[A-Z]|(?s:.*)assistantfinal))",
    _FLAGS,
)
THINKING_ENDS = re.compile(
    r"</(?:seed:)?(?:think|thinking|reasoning)>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|END_THINKING\|>|<channel\|>|(?-i:assistantfinal)"
    r"|(?:<\|end\|>\s?)?(?:<\|start\|>assistant)?<\|channel\|>final[^\n]{0,30}?<\|message\|>",
    _FLAGS,
)
THINKING_SIGNS = ("<", "[", "◁", "analysis", "assistantfinal")
"""For speed: each of those marks has one of these."""
END_OF_TURN = re.compile(
    r"<\|(?:return|end|im_end|endoftext|eot_id|end_of_solution|END_RESPONSE)\|>|<end_of_turn>"
    r"|<｜end▁of▁sentence｜>|</s>\s{0,9}\Z"
)
NEXT_TURN = re.compile(
    r"^[#\[ ]{0,7}(?:Q|Question|Problem|User|Frage|Pregunta|问题)(?: \d{1,3})?"
    r"(?:\]| ?[:：]|$)\s{0,9}+(?![a-z\d.-])|\bHuman: ",
    re.MULTILINE,
)
"""Where a model goes on to invent another question."""

OPENING_TAG = re.compile(r"<(?:final[_ ]?)?answer>|\[ANSWER\]|<\|begin_of_box\|>", _FLAGS)
CLOSING_TAG = re.compile(r"</(?:final[_ ]?)?answer>|\[/ANSWER\]|<\|end_of_box\|>", _FLAGS)
_STRING = r'"(?:[^"\\]|\\.)*+"'
JSON_ANSWER = re.compile(
    rf"""[{{,]\s{{0,40}}["'](?:final[_ ]?)?answer["'] ?:\s{{0,40}}"""
    rf"""({_STRING}|'[^'\n]*+'|-?\d[\d.e+-]*+|true|false)(?=\s{{0,40}}(?:[,}}]|\Z))"""
    rf"(?:,\s{{0,40}}{_STRING} ?: ?(?:{_STRING}|[\w.]++))*+\s{{0,40}}\}}?",
    re.IGNORECASE,
)
"""With the fields that follow it, since a reason among them may speak of "the answer"."""

_FOREIGN = (
    r"(?:\b(?:(?:end)?antwort|réponse|respuesta|resposta|risposta|antwoord|svar(?:et)?|odpowiedź"
    r"|odpověď|răspuns(?:ul)?|válasz|vastaus|ответ|відповідь|απάντηση|cevap|yanıt|jibu"
    r"|jawaban(?:nya)?|jawapan|đáp án|câu trả lời|الإجابة|الجواب|پاسخ|ה?תשובה)"
    r"(?: (?:finale?|correct[ae]|corret+a))?|答案|答え|[回解]?答|정?답변?|คำตอบ|উত্তর|उत्तर|సమాధానం)"
)
_FOREIGN_IS = r" (?:ist|lautet|est|es|é|è|is|är|er|ni|adalah|là|—)(?= |:)| (?:হল|হলো|है)(?= |:)"
_ASIDE = (
    r"(?: \([^()\n]{1,40}\)|, [a-z ]{1,20},| here| to (?:the|this|your|our) (?:\w{1,12} )?"
    r"(?:question|problem|puzzle|riddle))?"
)
_ADVERBS = (
    r"(?-i:(?:,? (?:(?:most |very )?(?:likely|probably)|therefore|thus|then|indeed|clearly|simply"
    r"|definitely|certainly|actually|still|(?:found|calculated) to be),?(?= [^\s.]))"
    r"{0,2}(?: as follows)?)"
)
ANSWER = re.compile(
    # For speed, first what a marker can begin with. A new language may need its letter here.
    r"(?=\b[acefjorsvy]|\\[bf]|<|^[ #]|[^\0-\x7f])(?:"
    rf"\banswers?{_ASIDE}[\"'*_]{{0,3}} {{0,3}}(?:[:：=]|(?P<prose>is|are)\b{_ADVERBS}:?)"
    rf"|{_FOREIGN}(?:[*_ \xa0\u202f]{{0,3}}[:：]|(?P<foreign>{_FOREIGN_IS}) ?:?)"
    r"|\bfinal answer [-–—] |(?:答案[是为為]|故选|答えは|답은|คำตอบคือ)[:：]?"
    r"|(?P<box>\\(?:boxed|fbox) ?(?=\{))|(?P<tag><answer>)|^#### (?=[-$\d])"
    r"|^#{0,6} ?(?:final )?answer ?(?=\r?\n))",
    _FLAGS,
)
NO_ANSWER = re.compile(
    r" ?(?:\{ ?\}|(?:\.\.\.|<letter>|and)? ?</answer>|(?<=<answer> )tags?\b"
    r"|(?:\.\.\.|<letter>)[\".]{0,2} ?$)"
    r"|\s{0,3}(?:let(?:['’]s| us| me) (?:think|solve|work (?:out|through|this)|break|analy[sz]e"
    r"|go through|start by|reason)|to (?:solve|find|determine|answer) th(?:is|e)\b"
    r"|we need to (?:find|determine|calculate|solve)|step 1\b)",
    _FLAGS,
)
"""What follows a marker that only repeats the format, or that opens the working."""
REMARK = re.compile(
    r" (?:correct[aeo]?|right|valid|wrong|incorrect|consistent|based|unique|not|because"
    r"|reasonable|verified|confirmed|already|the same as|an integer|a whole number"
    r"|in (?:its |the )?(?:simplest|lowest|required)|richtig|korrekt|corret+a"
    r"|(?:found|obtained|given|calculated|computed|derived|determined|reached|expressed|rounded)"
    r" (?:by|from|using|through|via|as|in|to|with|when|after|below|above))\b"
)
"""What follows "the answer is" when it speaks of an answer instead of giving one."""
SUPPOSING = re.compile(
    r"\b(?:if|whether|unless|suppose|assume|assuming|check|checking|verify|verifying)"
    r" (?:that )?(?:the|this|that|our|my) (?:final )?\Z",
    re.IGNORECASE,
)
"""What comes before "answer" in a sentence that gives none."""

_VERDICT = r"(?:in)?(?:valid|correct|consistent)|right|wrong|unique|reasonable|verified|confirmed"
VERDICT = re.compile(rf"(?:{_VERDICT}|not(?: [a-z]{{2,20}}){{1,3}})(?=[.!]? ?$)", re.MULTILINE)
"""A remark that may be the answer itself, as where the question is whether an argument is valid."""
CONCLUSION = re.compile(
    rf"\b[Tt]he (?:final |correct )?answer is (?={VERDICT.pattern})"
    r"|\b[Aa]nswer (?:would|should|must|will|(?:has|seems|appears) to) be:? (?![a-z]{2}|a )"
    rf"|\b(?:[Cc]orrect|[Rr]ight|[Bb]est) (?:option|choice) is{_ADVERBS}:? (?!to |not )"
)
"""It gives the answer only on a reply's last line."""
VERDICT_GIVEN = re.compile(
    rf"\b(?:So|Therefore|Thus|Hence),? the (?:final )?answer is ({_VERDICT})\.? ?$", re.MULTILINE
)
REVISING = re.compile(r"\b(?:so|therefore|thus|hence|no|but|reflection|correct|final)\b", _FLAGS)
"""What lets "the answer is" and a plain word replace an answer that was already marked."""
PLEASANTRY = re.compile(
    r"(?:^|(?<=[.!。] )|(?<=[,;] ))(?:(?:I )?[Hh]ope (?:it|this|that)\b|(?:Please l|L)et me know\b"
    r"|Feel free\b|If you (?:have|need|want|would)\b|(?:Would you like|Do you want) me\b"
    r"|Is there anything else\b|(?:Happy|Glad) to help\b"
    r"|Good luck!|Thanks for asking\b|Have a (?:great|nice) day\b)",
    re.MULTILINE,
)
EXPLANATION = re.compile(
    r"(?<=[.!] )(?:(?:This|That|It)(?: is|['’]s) because|Explanation:|Reason(?:ing)?:|Note\b)|。"
)

DOUBT = re.compile(
    r"\b(?:maybe|perhaps|might|could|possibly|probably|likely|think|guess|seems?|so far)\b", _FLAGS
)
SECOND_THOUGHT = re.compile(
    r"\b(?:wait|hmm+|actually|alternatively|mistake|reconsider|on second thought"
    r"|(?:that|this)(?: is|['’]s) (?:wrong|not right))\b",
    _FLAGS,
)
LOOKING_AHEAD = re.compile(
    r"\b(?:let me|let['’]s|let us|(?:I|we)(?: will|['’]ll| (?:still )?(?:need|have) to)"
    r"|(?:next|now|first),? (?:I|we|check|consider|look))\b",
    _FLAGS,
)
DANGLING = re.compile(
    r"(?:[,:=+×(]| [-*/]|\b(?:an|the|at|to|of|in|on|by|for|from|with|and|or|but|so|then|is|are|was"
    r"|that|which|if|because|since|we|will))\Z"
)
"""The end of a sentence that was broken off."""
