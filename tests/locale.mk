# Turkish breaks both of a parser's habits: its decimal point is a comma, and its I lowers to no i.

PACKAGES += locales
FLAGS.tests/settings/settings.c := -DTEST_LOCALES='"build/locales"'

$(BUILD)/tests/settings: | build/locales/tr_TR/LC_CTYPE

build/locales/tr_TR/LC_CTYPE:
	@mkdir -p $(@D) && localedef -i tr_TR -f ISO-8859-9 $(@D)
