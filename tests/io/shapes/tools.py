"""The exports and API responses of platforms and of tools for analytics."""

# ruff: noqa: E501

import json

from tests.io.shapes import DAYS, POSTS, Shape, by_post, daily, epoch, polled, post_times, readings, table

META = "Post ID,Page ID,Page name,Title,Duration (sec),Publish time,Permalink,Is share,Post type,Data comment,Date"
META_ROW = "{id},615,Town,{title},0,{posted:%m/%d/%Y %H:%M},{url},0,Links,,"
GA4 = "# ------------\n# Pages and screens\n# Account: Town\n# ------------\n#\n# All Users\n"

SHAPES = {
    "meta lifetime": Shape(
        daily(
            "Mar-01-2026_{:%b-%d-%Y}_1877877312053574.csv",
            META + ",Views,Reach,Reactions,Comments,Shares",
            META_ROW + "Lifetime,{views},{other},{likes},{comments},{shares}",
        ),
        "comments",
    ),
    "meta by day": Shape(
        {
            "Mar-13-2026_Mar-18-2026_18778.csv": table(
                META + ",Views,Reach", META_ROW + "{read:%m/%d/%Y},{new},7"
            )
        }
    ),
    "instagram": Shape(
        daily(
            "Mar-01-2026_{:%b-%d-%Y}_93.csv",
            "Post ID,Account ID,Account username,Account name,Description,Publish time,Permalink,Post type,"
            "Data comment,Date,Views,Reach,Likes,Shares,Follows,Comments,Saves",
            "{id},178,town,Town,{title},{posted:%m/%d/%Y %H:%M},{url},IG reel,,Lifetime,{views},{other},"
            "{likes},{shares},0,{comments},3",
        ),
        "Reach",
        "other",
    ),
    "facebook insights": Shape(
        daily(
            "Facebook Insights Data Export (Post Level) - Town - {:%F}.xlsx",
            "Post ID,Permalink,Post Message,Type,Countries,Posted,Lifetime Post Total Reach,"
            "Lifetime Post Total Impressions\n,,,,,,Lifetime: people who saw it,Lifetime: times it was seen",
            "615_{id},{url},{title},Link,,{posted:%m/%d/%Y %I:%M:%S %p},{other},{views}",
        )
    ),
    "facebook graph": Shape(
        polled(
            "posts_{:%F}.json",
            '{"id":"615_<id>","created_time":"<posted:%FT%T>+0000","message":"<title>",'
            '"shares":{"count":<shares>},"reactions":{"data":[],"summary":{"total_count":<likes>}}}',
            '{"data":[%s],"paging":{"cursors":{"after":"x"}}}',
        ),
        "likes",
    ),
    "instagram graph": Shape(
        polled(
            "media_{:%F}.json",
            '{"id":"<id>","caption":"<title>","media_type":"IMAGE","timestamp":"<posted:%FT%T>+0000",'
            '"username":"town","like_count":<likes>,"comments_count":<comments>}',
            '{"data":[%s]}',
        ),
        "likes",
    ),
    "crowdtangle search": Shape(
        daily(
            "{:%F-%H-%M-%S}-GMT-search-csv-export.csv",
            "Page Name,User Name,Facebook Id,Likes at Posting,Followers at Posting,Post Created,"
            "Post Created Date,Post Created Time,Type,Total Interactions,Likes,Comments,Shares,Post Views,"
            "URL,Message,Link",
            "Page {n},page{n},615{n},500,600,{posted} GMT,{posted:%F},{posted:%T},Link,{other},{likes},"
            "{comments},{shares},0,{url},{title},https://example.com/story",
        ),
        "shares",
        by_day=False,
    ),
    "crowdtangle history": Shape(
        {
            "posts.json": json.dumps(
                {
                    "status": 200,
                    "result": {
                        "posts": [
                            {
                                "platformId": f"615_{n}",
                                "id": f"9|{n}",
                                "date": str(posted),
                                "updated": str(DAYS[-1]),
                                "type": "link",
                                "message": title,
                                "account": {"id": 9, "name": "Town"},
                                "statistics": {"actual": {"shareCount": 1}},
                                "history": [
                                    {
                                        "timestep": 1,
                                        "date": str(each["read"]),
                                        "score": 1.5,
                                        "actual": {"likeCount": each["likes"], "shareCount": each["shares"]},
                                        "expected": {"likeCount": 5, "shareCount": 2},
                                    }
                                    for each in readings()
                                    if each["n"] == n
                                ],
                            }
                            for n, (title, posted, _) in enumerate(POSTS)
                        ]
                    },
                }
            )
        },
        "shares",
        by_day=False,
    ),
    "crowdtangle timesteps": Shape(
        {
            "history.csv": table(
                "ID,Score Date (GMT),Timestep,Likes,Average Likes,Shares,Avg Shares",
                "{id},{read},{read.day},{likes},50,{shares},9",
            )
        },
        "shares",
        by_day=False,
        posts=post_times("{id}"),
    ),
    "x analytics": Shape(
        daily(
            "account_analytics_content_2026-03-01_{:%F}.csv",
            "Post id,Date,Post text,Post Link,Impressions,Likes,Engagements,Bookmarks,Shares,New follows,"
            "Replies,Reposts,Profile visits",
            '{id},"{posted:%a, %b %d, %Y}",{title},{url},{views},{likes},{other},1,2,0,{comments},{shares},4',
        ),
        "Reposts",
        "shares",
        posted_by_day=True,
    ),
    "twitter analytics": Shape(
        daily(
            "tweet_activity_metrics_town_20260301_{:%Y%m%d}_en.csv",
            "Tweet id,Tweet permalink,Tweet text,time,impressions,engagements,engagement rate,retweets,"
            "replies,likes,user profile clicks,media views,promoted impressions",
            "{id},{url},{title},{posted:%F %R} +0000,{views}.0,{other}.0,0.04,{shares}.0,1.0,{likes}.0,2.0,0,-",
        )
    ),
    "linkedin": Shape(
        {
            f"town_content_{epoch(day)}000.xlsx": {
                "Metrics": "Engagement over time.\nDate,Impressions (organic),Impressions (total),Reposts (total)\n"
                "03/12/2026,182,182,0\n03/13/2026,22,22,1",
                "All posts": table(
                    "Engagement metrics for individual posts.\nPost title,Post link,Post type,Posted by,Created date,"
                    "Campaign start date,Audience,Impressions,Views,Offsite Views,Clicks,Likes,Comments,Reposts",
                    "{title},{url},Organic,Writer {n},{posted:%m/%d/%Y},,All followers,{views},,,6,{likes},1,{shares}",
                    [day],
                ),
            }
            for day in DAYS
        },
        by_day=False,
        posted_by_day=True,
    ),
    "tiktok studio": Shape(
        daily(
            "Content_{:%F}_town.csv",
            "Time,Video title,Video link,Post time,Total likes,Total shares,Total views",
            "{read:%B %d},{title},{url},{posted:%B %d},{likes},{shares},{views}",
        ),
        posted_by_day=True,
    ),
    "youtube trending": Shape(
        {
            "US_trending.csv": table(
                "video_id,title,publishedAt,channelId,channelTitle,categoryId,trending_date,view_count,likes,"
                "comment_count,comments_disabled",
                "v{id},{title},{posted:%FT%TZ},UC{n},Town,22,{read:%FT%TZ},{views},{likes},{comments},False",
            )
        },
        by_day=False,
    ),
    "youtube reporting": Shape(
        {
            "channel_basic.csv": table(
                "date,channel_id,video_id,subscribed_status,country_code,views",
                "{read:%Y%m%d},UC1,v{id},subscribed,US,{new}\n{read:%Y%m%d},UC1,v{id},subscribed,DE,{likes}",
            )
        },
        posts=post_times("v{id}"),
        refused="country_code",
    ),
    "youtube studio in spanish": Shape(
        daily(
            "Datos de la tabla {:%F}.csv",
            "Contenido,Título del vídeo,Hora de publicación del vídeo,Duración,Visualizaciones,Impresiones",
            "v{id},{title},{posted:%F},61,{views},{other}",
        ),
        "Visualizaciones",
        "views",
        posted_by_day=True,
    ),
    "yt-dlp": Shape(
        {
            "videos.jsonl": table(
                "",
                '{{"id":"v{id}","title":"{title}","timestamp":{posted_s},'
                '"upload_date":"{posted:%Y%m%d}","uploader":"Town","duration":61,'
                '"view_count":{views},"like_count":{likes},"epoch":{read_s}}}',
            ).lstrip()
        },
        by_day=False,
    ),
    "reddit listing": Shape(
        polled(
            "new_{s}.json",
            '{"kind":"t3","data":{"id":"a<id>","name":"t3_a<id>","title":"<title>","author":"u<n>",'
            '"subreddit":"town","created":<posted_s>.0,"created_utc":<posted_s>.0,"score":<likes>,"ups":<likes>,'
            '"upvote_ratio":0.9,"num_comments":<comments>,"num_crossposts":0,"view_count":null,"likes":null}}',
            '{"kind":"Listing","data":{"after":null,"dist":4,"children":[%s]}}',
        ),
        "comments",
        by_day=False,
    ),
    "hacker news search": Shape(
        polled(
            "front_{:%FT%H%M}.json",
            '{"objectID":"<id>","story_id":<id>,"title":"<title>","url":"<url>","author":"u<n>","points":<likes>,'
            '"num_comments":<comments>,"created_at":"<posted:%FT%TZ>","created_at_i":<posted_s>,'
            '"updated_at":"<read:%F>T17:4<n>:00Z","_tags":["story"]}',
            '{"hits":[%s],"nbHits":4,"page":0}',
        ),
        "points",
        "likes",
        by_day=False,
    ),
    "hacker news items": Shape(
        {
            "items.csv": table(
                "id,type,by,time,title,score,descendants,rank,sampled",
                "{id},story,u{n},{posted_s},{title},{likes},{comments},{n},{read_s}",
            )
        },
        "score",
        "likes",
        by_day=False,
    ),
    "ga4 by date": Shape(
        {
            "download.csv": table(
                GA4
                + "# Start date: 20260313\n# End date: 20260318\nPage path and screen class,Date,Views,Active users"
                "\n,,66000,900,Grand total",
                "/p/{n},{read:%Y%m%d},{new},5",
            )
        },
        posts=post_times("/p/{n}"),
    ),
    "ga4 each day": Shape(
        daily(
            "Pages_and_screens ({n}).csv",
            GA4 + "# Start date: {0:%Y%m%d}\n# End date: {0:%Y%m%d}\n"
            "Page path and screen class,Views,Active users,Views per active user,Event count",
            "/p/{n},{new},5,1.25,77",
        ),
        posts=post_times("/p/{n}"),
    ),
    "parse.ly": Shape(
        daily(
            "posts-export-by-page-views-{0:%b-%d-%Y}-{0:%b-%d-%Y}-example.com.csv",
            "Apikey,URL,Title,Publish date,Authors,Section,Sort (Views),Visitors,Views,Engaged minutes,New vis.",
            "example.com,{url},{title},{posted:%F %R},Writer {n},News,{new},5,{new},31.5,2",
        )
    ),
    "wikipedia api": Shape(
        {
            "pageviews.json": json.dumps(
                {
                    "items": [
                        {
                            "project": "en.wikipedia",
                            "article": each["title"],
                            "granularity": "daily",
                            "agent": "user",
                            "timestamp": f"{each['read']:%Y%m%d}00",
                            "access": "all-access",
                            "views": each["new"],
                        }
                        for each in readings()
                    ]
                }
            )
        },
        posts=post_times("{title}"),
    ),
    "wikipedia tool": Shape(
        {"pageviews-20260313-20260318.csv": by_post("Date", "{:%F}", "{new}")}, posts=post_times("{title}")
    ),
    "substack": Shape(
        daily(
            "town_email_stats_{:%F}.csv",
            "title,post_date,audience,views,engagement_rate,signups,open_rate",
            "{title},{posted:%FT%T}.000Z,everyone,{views},0.05,2,0.41",
        )
    ),
    "dev.to": Shape(
        polled(
            "articles-{:%F}.json",
            '{"type_of":"article","id":<id>,"title":"<title>","published":true,"published_at":"<posted:%FT%TZ>",'
            '"page_views_count":<views>,"public_reactions_count":<likes>,"comments_count":<comments>,'
            '"user":{"username":"town","user_id":3}}',
        )
    ),
    "telegram": Shape(
        daily(
            "channel_{:%Y%m%d_%H%M}.csv",
            "id,date,message,views,forwards,edit_date",
            "{id},{posted}+00:00,{title},{views},{shares},",
        ),
        by_day=False,
    ),
    "bilibili api": Shape(
        polled(
            "view_{s}.json",
            '{"code":0,"data":{"bvid":"BV<id>","aid":<id>,"videos":1,"title":"<title>","pubdate":<posted_s>,'
            '"ctime":<posted_s>,"owner":{"mid":5,"name":"Town"},"stat":{"view":<views>,"danmaku":1,'
            '"reply":<comments>,"favorite":<other>,"coin":2,"share":<shares>,"like":<likes>}}}',
        ),
        "likes",
        by_day=False,
    ),
    "douyin crawler": Shape(
        {
            "creator_contents.csv": table(
                "aweme_id,aweme_type,title,create_time,user_id,nickname,liked_count,collected_count,comment_count,"
                "share_count,last_modify_ts,aweme_url",
                "{id},0,{title},{posted_s},5,Town,{likes},{other},{comments},{shares},{read_s}000,{url}",
            )
        },
        "shares",
        by_day=False,
    ),
    "xiaohongshu crawler": Shape(
        polled(
            "search_contents_{:%F}.json",
            '{"note_id":"n<id>","type":"normal","title":"<title>","time":<posted_s>000,"user_id":"u<n>",'
            '"last_update_time":<posted_s>000,"liked_count":"<likes>","collected_count":"<other>",'
            '"share_count":"<shares>","last_modify_ts":<read_s>000}',
        ),
        "likes",
        by_day=False,
    ),
    "zhihu": Shape(
        daily(
            "内容分析{:%Y年%m月%d日}.xlsx",
            "标题,链接,类型,发布时间,阅读,赞同,评论,喜欢,收藏,分享",
            "{title},{url},回答,{posted},{views},{likes},{comments},2,{other},{shares}",
        ),
        "赞同",
        "likes",
    ),
    "toutiao": Shape(
        daily(
            "单篇分析_2026-03-01_{:%F}.xlsx",
            "标题,发布时间,ID,链接,展现量,粉丝展现量,阅读量,粉丝阅读量,点击率,点赞量",
            "{title},{posted:%F %R},{id},{url},{other},3,{views},2,5.1%,{likes}",
        )
    ),
    "newrank": Shape(
        daily(
            "新榜{:%m%d}.xlsx",
            "序号,公众号,微信号,标题,位置,发布时间,阅读数,在看数,点赞数,是否原创,文章链接",
            "{n},城事{n},town{n},{title},头条,{posted},{views},{other},{likes},是,{url}",
        )
    ),
    "threads api": Shape(
        polled(
            "threads_{:%F}.json",
            '{"id":"<id>","text":"<title>","timestamp":"<posted:%FT%T>+0000","permalink":"<url>","insights":{"views":<views>,"likes":<likes>,"replies":<comments>,"reposts":<shares>}}',
            '{"data":[%s]}',
        )
    ),
    "tiktok research": Shape(
        polled(
            "videos_{:%F}.json",
            '{"id":<id>,"video_description":"<title>","create_time":<posted_s>,"username":"u<n>","region_code":"US","view_count":<views>,"like_count":<likes>,"share_count":<shares>}',
            '{"data":{"videos":[%s],"cursor":4,"has_more":false},"error":{"code":"ok"}}',
        )
    ),
    "apify tiktok": Shape(
        daily(
            "dataset_tiktok-scraper_{:%F_%H-%M-%S}-123.csv",
            "authorMeta/name,text,diggCount,shareCount,playCount,commentCount,collectCount,createTimeISO,webVideoUrl",
            "town,{title},{likes},{shares},{views},{comments},3,{posted:%FT%T}.000Z,{url}",
        ),
        by_day=False,
    ),
    "apify instagram": Shape(
        polled(
            "ig_{:%F}.json",
            '{"id":"<id>","type":"Video","shortCode":"C<n>","caption":"<title>","url":"<url>","commentsCount":<comments>,"likesCount":<likes>,"videoViewCount":<views>,"timestamp":"<posted:%FT%T>.000Z","ownerUsername":"town","ownerId":"5"}',
        )
    ),
    "sprout": Shape(
        daily(
            "Post Performance March 1, 2026 - {:%B %d, %Y}.csv",
            "Date,Post ID,Network,Post Type,Content Type,Profile,Sent by,Link,Post,Impressions,Organic Impressions,Reach,Engagements,Reactions,Likes,Comments,Shares",
            "{posted:%m/%d/%Y %I:%M %p},{id},Facebook,Post,Photo,Town,Ann,{url},{title},{views},{other},{other},9,{likes},3,{comments},{shares}",
        )
    ),
    "hootsuite": Shape(
        daily(
            "facebook_posts_2026-03-01_to_{0:%F}_created_on_{0:%Y%m%dT%H%M}Z.csv",
            "Date (GMT),Facebook Page,Facebook Post ID,Post Permalink,Post Type,Post Message,Reactions,Comments,Shares",
            "{posted},Town,615_{id},{url},Photo,{title},{likes},{comments},{shares}",
        ),
        "shares",
        by_day=False,
    ),
    "stack exchange": Shape(
        polled(
            "q_{s}.json",
            '{"question_id":<id>,"title":"<title>","link":"<url>","creation_date":<posted_s>,"last_activity_date":<read_s>,"view_count":<views>,"score":<likes>,"answer_count":1,"owner":{"user_id":<n>,"display_name":"A B<n>"}}',
            '{"items":[%s],"has_more":false}',
        ),
        by_day=False,
    ),
    "weibo crawler": Shape(
        daily(
            "{:%Y%m%d}.csv",
            "id,bid,正文,头条文章url,位置,日期,工具,点赞数,评论数,转发数,话题,完整日期",
            "{id},Ab{n},{title},,,{posted:%F},iPhone,{likes},{comments},{shares},,{posted}",
        ),
        "shares",
    ),
    "wechat by channel": Shape(
        {
            "tendency.xlsx": table(
                "传播渠道,日期,内容标题,发表日期,阅读人数",
                "全部,{read:%F},{title},{posted:%Y%m%d},{new}\n朋友圈,{read:%F},{title},{posted:%Y%m%d},{likes}",
            )
        },
        refused="传播渠道",
    ),
    "search console": Shape(
        {
            "gsc.csv": table(
                "date,page,clicks,impressions,ctr,position", "{read:%F},{url},{likes},{new},0.1,3.2"
            )
        },
        posts=post_times("{url}"),
    ),
    "plausible": Shape(
        {
            "imported_pages_20260313_20260318.csv": table(
                "date,hostname,page,visits,visitors,pageviews", "{read:%F},example.com,/p/{n},5,4,{new}"
            )
        },
        posts=post_times("/p/{n}"),
    ),
    "pinterest": Shape(
        daily(
            "Pinterest Analytics 20260301-{:%Y%m%d}.csv",
            "Top Pins\nPinterest Link,Content Type,Source,Canonical,Impressions",
            "{url},Organic,From you,Canonical,{views}",
        ),
        posts=post_times("{url}"),
    ),
    "japanese note": Shape(
        daily(
            "note_{:%Y%m%d}.csv",
            "記事タイトル,公開日,ビュー,コメント,スキ",
            "{title},{posted:%Y/%m/%d %H:%M},{views},1,{likes}",
        ),
        "ビュー",
        "views",
    ),
    "influx": Shape(
        {
            "q.csv": table(
                "#datatype,string,long\n,result,table,_time,_value,_field,_measurement,video_id",
                ",_result,{n},{read:%FT%TZ},{views},views,yt,v{id}\n,_result,9{n},{read:%FT%TZ},{likes},likes,yt,v{id}",
            )
        },
        by_day=False,
        posts=post_times("v{id}"),
    ),
    "matomo": Shape(
        {
            "pages.json": json.dumps(
                {
                    f"{day:%F}": [
                        {
                            "label": f"/p/{each['n']}",
                            "nb_visits": 5,
                            "nb_hits": each["new"],
                            "url": each["url"],
                        }
                        for each in readings([day])
                    ]
                    for day in DAYS
                }
            )
        },
        "nb_hits",
        "views",
        posts=post_times("{url}"),
    ),
    "vk": Shape(
        polled(
            "wall_{s}.json",
            '{"id":<id>,"owner_id":-5,"from_id":-5,"date":<posted_s>,"text":"<title>","likes":{"count":<likes>},"reposts":{"count":<shares>},"views":{"count":<views>}}',
            '{"response":{"count":4,"items":[%s]}}',
        ),
        by_day=False,
    ),
}
