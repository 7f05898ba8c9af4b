"""Ready-made lists to draw. Each entry is one word, so that most vector files have it."""

from typing import NamedTuple

from nlp.text.language import Language


class Preset(NamedTuple):
    aliases: str
    words: dict[Language, str]


PRESETS = {
    "countries": Preset(
        "country 国家 國家 国 国々 国名 くに",
        {
            "en": """China Japan Korea India Thailand Vietnam Indonesia France Germany Italy Spain
                Portugal Greece Sweden Norway Finland Russia Poland Egypt Kenya Nigeria Iran Iraq
                Canada Mexico Brazil Argentina Chile Peru Australia""",
            "zh": """中国 日本 韩国 印度 泰国 越南 印尼 法国 德国 意大利 西班牙 葡萄牙 希腊 瑞典
                挪威 芬兰 俄罗斯 波兰 埃及 肯尼亚 尼日利亚 伊朗 伊拉克 加拿大 墨西哥 巴西 阿根廷
                智利 秘鲁 澳大利亚""",
            "ja": """中国 日本 韓国 インド タイ ベトナム インドネシア フランス ドイツ イタリア
                スペイン ポルトガル ギリシャ スウェーデン ノルウェー フィンランド ロシア
                ポーランド エジプト ケニア ナイジェリア イラン イラク カナダ メキシコ ブラジル
                アルゼンチン チリ ペルー オーストラリア""",
        },
    ),
    "animals": Preset(
        "animal 动物 動物 どうぶつ",
        {
            "en": """cat dog rabbit horse cow pig sheep goat lion tiger bear wolf fox elephant
                monkey eagle owl pigeon duck penguin whale dolphin shark octopus snake frog turtle
                bee ant butterfly""",
            "zh": """猫 狗 兔子 马 牛 猪 绵羊 山羊 狮子 老虎 熊 狼 狐狸 大象 猴子 鹰 猫头鹰 鸽子
                鸭子 企鹅 鲸鱼 海豚 鲨鱼 章鱼 蛇 青蛙 乌龟 蜜蜂 蚂蚁 蝴蝶""",
            "ja": """猫 犬 ウサギ 馬 牛 豚 羊 ヤギ ライオン 虎 熊 狼 キツネ 象 猿 鷲 フクロウ 鳩
                アヒル ペンギン クジラ イルカ サメ タコ 蛇 カエル 亀 蜂 蟻 蝶""",
        },
    ),
    "food": Preset(
        "foods 食物 食品 美食 食べ物 食べもの たべもの",
        {
            "en": """apple banana grape strawberry peach lemon carrot potato onion tomato cabbage
                beef pork chicken sausage rice bread noodles pizza sushi cheese butter milk cake
                chocolate cookie coffee tea beer wine""",
            "zh": """苹果 香蕉 葡萄 草莓 桃子 柠檬 胡萝卜 土豆 洋葱 番茄 白菜 牛肉 猪肉 鸡肉 香肠
                米饭 面包 面条 披萨 寿司 奶酪 黄油 牛奶 蛋糕 巧克力 饼干 咖啡 茶 啤酒 葡萄酒""",
            "ja": """りんご バナナ ぶどう いちご 桃 レモン 人参 じゃがいも 玉ねぎ トマト キャベツ
                牛肉 豚肉 鶏肉 ソーセージ ご飯 パン うどん ピザ 寿司 チーズ バター 牛乳 ケーキ
                チョコレート クッキー コーヒー お茶 ビール ワイン""",
        },
    ),
    "colours": Preset(
        "colour colors color 颜色 顏色 色 いろ",
        {
            "en": """red orange yellow green blue purple pink brown black white grey gold silver
                beige crimson navy turquoise violet""",
            "zh": """红色 橙色 黄色 绿色 蓝色 紫色 粉色 棕色 黑色 白色 灰色 金色 银色 米色 深红
                深蓝 青色 咖啡色""",
            "ja": """赤 オレンジ 黄色 緑 青 紫 ピンク 茶色 黒 白 灰色 金色 銀色 ベージュ 紅 紺 水色
                朱色""",
        },
    ),
    "emotions": Preset(
        "emotion feelings 情绪 情緒 情感 感情 気持ち",
        {
            "en": """joy happiness excitement love gratitude pride hope relief sadness grief
                loneliness despair regret shame guilt anger hatred jealousy disgust fear anxiety
                panic surprise boredom""",
            "zh": """快乐 幸福 兴奋 爱 感激 自豪 希望 安心 悲伤 悲痛 孤独 绝望 后悔 羞耻 内疚 愤怒
                仇恨 嫉妒 厌恶 恐惧 焦虑 恐慌 惊讶 无聊""",
            "ja": """喜び 幸せ 興奮 愛 感謝 誇り 希望 安心 悲しみ 嘆き 孤独 絶望 後悔 恥 罪悪感
                怒り 憎しみ 嫉妬 嫌悪 恐怖 不安 パニック 驚き 退屈""",
        },
    ),
    "jobs": Preset(
        "job professions 职业 職業 工作 仕事 しごと",
        {
            "en": """doctor nurse dentist teacher professor scientist engineer programmer architect
                lawyer judge accountant soldier firefighter pilot driver farmer fisherman carpenter
                chef waiter actor singer painter writer journalist""",
            "zh": """医生 护士 牙医 老师 教授 科学家 工程师 程序员 建筑师 律师 法官 会计 士兵
                消防员 飞行员 司机 农民 渔民 木匠 厨师 服务员 演员 歌手 画家 作家 记者""",
            "ja": """医者 看護師 歯医者 教師 教授 科学者 エンジニア プログラマー 建築家 弁護士
                裁判官 会計士 兵士 消防士 パイロット 運転手 農家 漁師 大工 シェフ 店員 俳優 歌手
                画家 作家 記者""",
        },
    ),
    "sports": Preset(
        "sport 运动 運動 体育 體育 スポーツ",
        {
            "en": """football basketball baseball volleyball rugby hockey tennis badminton golf
                bowling swimming diving surfing rowing skiing skating boxing wrestling judo karate
                marathon cycling gymnastics yoga""",
            "zh": """足球 篮球 棒球 排球 橄榄球 曲棍球 网球 羽毛球 乒乓球 高尔夫 游泳 跳水 冲浪
                划船 滑雪 滑冰 拳击 摔跤 柔道 武术 马拉松 田径 体操 瑜伽""",
            "ja": """サッカー バスケットボール 野球 バレーボール ラグビー ホッケー テニス
                バドミントン 卓球 ゴルフ 水泳 ダイビング サーフィン 相撲 スキー スケート
                ボクシング レスリング 柔道 空手 マラソン サイクリング 体操 ヨガ""",
        },
    ),
}
